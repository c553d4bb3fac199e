import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Options } from '../support/benchmark';
import { ADD_TOOL, type Box, endWorkers, startBox } from '../support/box';
import { burstMs, checkedCall, withClients } from '../support/load';
import type { Peer } from '../support/peers';
import { descendantsOf, memoryMb } from '../support/process-tree';
import { stopServers } from '../support/processes';
import { Rounds } from '../support/rounds';
import { best, type Comparison, measuredOnce } from '../support/targets';

const IDLE_MS = 15_000;

const callMs = (box: Box): Promise<number> => burstMs(box.endpoint('2025 sessionless'), 'add', 1);

export async function measureFirstCall(
  peers: readonly Peer[],
  { rounds: count, scratch }: Options,
): Promise<Comparison[]> {
  const box = await startBox(join(scratch, 'first'));
  await box.upload('add', ADD_TOOL);
  const rounds = new Rounds();
  const ours = rounds.add('', () => endWorkers(box, 'add').then(() => callMs(box)));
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

export async function measureMemory(
  peers: readonly Peer[],
  { scratch }: Options,
): Promise<Comparison[]> {
  const box = await startBox(join(scratch, 'memory'));
  await box.upload('add', ADD_TOOL);
  await callMs(box);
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
    servers.map(({ name, pid }) => measuredOnce(memoryMb(pid, 'Rss'), name)),
    'lowest',
  );
  const ours = measuredOnce(memoryMb(box.pid, 'Rss'));
  const worker = measuredOnce(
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
