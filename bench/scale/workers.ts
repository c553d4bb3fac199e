import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Options } from '../support/benchmark';
import { ADD_TOOL, type Box, startBox } from '../support/box';
import { checkedCall, withClients } from '../support/load';
import type { Peer } from '../support/peers';
import { descendantsOf, memoryMb } from '../support/process-tree';
import { stopServers } from '../support/processes';
import { Rounds } from '../support/rounds';
import { best, type Comparison, type Series } from '../support/targets';
import { timeMs } from '../support/timing';

const BURST = 100;
const IDLE_MS = 15_000;
const NAP_TOOL =
  'import time\n@mcp.tool\ndef nap(a: int, b: int) -> int:\n    time.sleep(1)\n    return a + b\n';

const once = (value: number, label = ''): Series => ({ label, values: [value] });

function callsMs(box: Box, tool: string, count: number): Promise<number> {
  return withClients(box.endpoint('2025 sessionless'), count, (clients) =>
    timeMs(() => Promise.all(clients.map((client, index) => checkedCall(client, tool, index, 1)))),
  );
}

/** Disabling an upload ends its workers. */
async function endWorkers(box: Box, upload: string): Promise<void> {
  await box.admin('POST', `/tools/${upload}/disable`);
  await box.admin('POST', `/tools/${upload}/enable`);
  while (descendantsOf(box.pid).some(({ command }) => command.startsWith('python')))
    await sleep(50);
}

export async function measureFirstCall(
  peers: readonly Peer[],
  { rounds: count, scratch }: Options,
): Promise<Comparison[]> {
  const box = await startBox(join(scratch, 'first'));
  await box.upload('add', ADD_TOOL);
  const rounds = new Rounds();
  const ours = rounds.add('', () => endWorkers(box, 'add').then(() => callsMs(box, 'add', 1)));
  const starts = peers.map((peer) =>
    rounds.add(`start of ${peer.name}`, async () => {
      const server = await peer.start('stateless_app');
      await server.stop();
      return server.startMs;
    }),
  );
  await rounds.run(count);
  await stopServers();
  return [
    {
      work: 'First call of an idle tool',
      unit: 'ms',
      ours,
      theirs: best(starts, 'lowest'),
      bound: { atMost: 0.2 },
    },
  ];
}

export async function measureBurst({ rounds: count, scratch }: Options): Promise<Comparison[]> {
  const box = await startBox(join(scratch, 'burst'), {
    MCP_BOX_MAX_WORKERS: `${BURST}`,
    MCP_BOX_MAX_WORKERS_PER_UPLOAD: `${BURST}`,
  });
  await box.upload('nap', NAP_TOOL);
  const cold = once(await callsMs(box, 'nap', BURST));
  // The pool grows only as far as waiting would be slower, so one burst does not fill it.
  for (let burst = 0; burst < 4; burst++) await callsMs(box, 'nap', BURST);
  const rounds = new Rounds();
  const [warm, single] = [
    rounds.add('', () => callsMs(box, 'nap', BURST)),
    rounds.add('one call', () => callsMs(box, 'nap', 1)),
  ];
  await rounds.run(count);
  await stopServers();
  return [
    {
      work: '100 calls at once that sleep 1 s, warm',
      unit: 'ms',
      ours: warm,
      theirs: single,
      bound: { atMost: 3 },
    },
    { work: 'The same with no worker yet', unit: 'ms', ours: cold, theirs: single },
  ];
}

export async function measureMemory(
  peers: readonly Peer[],
  { scratch }: Options,
): Promise<Comparison[]> {
  const box = await startBox(join(scratch, 'memory'));
  await box.upload('add', ADD_TOOL);
  await callsMs(box, 'add', 1);
  const servers = [];
  for (const peer of peers) {
    const server = await peer.start('stateless_app');
    await withClients({ ports: [server.port], form: '2025 sessionless' }, 1, (clients) =>
      Promise.all(clients.map((client) => checkedCall(client, 'add', 1, 2))),
    );
    servers.push({ name: peer.name, pid: server.pid });
  }
  await sleep(IDLE_MS);
  const theirs = best(
    servers.map(({ name, pid }) => once(memoryMb(pid, 'Rss'), name)),
    'lowest',
  );
  const ours = once(memoryMb(box.pid, 'Rss'));
  const worker = once(
    descendantsOf(box.pid).reduce((sum, { pid }) => sum + memoryMb(pid, 'Pss'), 0),
  );
  await stopServers();
  return [
    { work: 'The idle server: RSS', unit: 'MB', ours, theirs, bound: { atMost: 2 } },
    {
      work: 'An idle worker, with its sandbox: PSS',
      unit: 'MB',
      ours: worker,
      bound: { atMost: 25 },
    },
  ];
}
