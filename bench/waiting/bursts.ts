import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { startPostgres } from '../../test/support/postgres';
import type { Options } from '../support/benchmark';
import { type Box, endWorkers, startBox } from '../support/box';
import { burstMs } from '../support/load';
import type { Endpoint } from '../support/mcp-client';
import type { Peer } from '../support/peers';
import { stopServers } from '../support/processes';
import { Rounds } from '../support/rounds';
import type { Comparison, Series } from '../support/targets';

const FORM = '2026-07-28';
const NAPS = 200;
const REQUESTS = 50;

type Direct = Record<string, Endpoint>;

const codeOf = (name: string): string => readFileSync(`bench/waiting/${name}.py`, 'utf8');

async function startPeers(
  peers: readonly Peer[],
  name: string,
  scratch: string,
  env: NodeJS.ProcessEnv = {},
): Promise<Direct> {
  const direct: Direct = {};
  for (const peer of peers) {
    const port = await peer.runWithDefaults(
      codeOf(name),
      join(scratch, `${name}_${peer.name}.py`),
      env,
    );
    direct[peer.name] = { ports: [port], form: FORM };
  }
  return direct;
}

/** The target is set against `fastmcp`. A row for each other peer follows. */
function beside(work: string, ours: Series, theirs: Series[], atMost: number): Comparison[] {
  return theirs
    .toSorted((a, b) => a.label.localeCompare(b.label))
    .map((series) => ({
      work: series.label === 'fastmcp' ? work : 'The same',
      unit: 'ms',
      ours,
      theirs: series,
      bound: series.label === 'fastmcp' ? { atMost } : undefined,
    }));
}

function onPeers(rounds: Rounds, direct: Direct, tool: string, count: number): Series[] {
  return Object.entries(direct).map(([name, endpoint]) =>
    rounds.add(name, () => burstMs(endpoint, tool, count)),
  );
}

type Naps = Record<'warm' | 'hosted' | 'cold', Series> & { theirs: Series[] };

export async function measureNaps(
  peers: readonly Peer[],
  { rounds: count, scratch }: Options,
): Promise<Comparison[]> {
  const direct = await startPeers(peers, 'naps', scratch);
  const boxWith = async (name: string, code: string): Promise<Box> => {
    const box = await startBox(join(scratch, name));
    await box.upload('naps', code);
    return box;
  };
  const fastmcp = peers.find(({ name }) => name === 'fastmcp') as Peer;
  const warm = await boxWith('warm', codeOf('naps'));
  const cold = await boxWith('cold', codeOf('naps'));
  const hosted = await boxWith('hosted', fastmcp.withDefaults(codeOf('naps')));

  const rounds = new Rounds();
  const measure = (tool: string): Naps => ({
    theirs: onPeers(rounds, direct, tool, NAPS),
    warm: rounds.add('', () => burstMs(warm.endpoint(FORM), tool, NAPS)),
    hosted: rounds.add('', () => burstMs(hosted.endpoint(FORM), tool, NAPS)),
    cold: rounds.add('', async () => {
      const ms = await burstMs(cold.endpoint(FORM), tool, NAPS);
      await endWorkers(cold, 'naps');
      return ms;
    }),
  });
  const [async, sync] = [measure('nap_async'), measure('nap_sync')];
  const blocking = rounds.add('', () => burstMs(warm.endpoint(FORM), 'nap_blocking', NAPS));
  await rounds.run(count);
  await stopServers();

  const row = (work: string, ours: Series, { theirs }: Naps, atMost?: number): Comparison => ({
    work,
    unit: 'ms',
    ours,
    theirs: theirs.find(({ label }) => label === 'fastmcp'),
    bound: atMost === undefined ? undefined : { atMost },
  });
  return [
    ...beside('200 calls at once, `async def` waiting 200 ms', async.warm, async.theirs, 1),
    row('The same, with no worker yet', async.cold, async, 2),
    ...beside('200 calls at once, `def` waiting 200 ms', sync.warm, sync.theirs, 0.6),
    row('The same, with no worker yet', sync.cold, sync),
    { work: 'An `async def` that blocks for 200 ms', unit: 'ms', ours: blocking },
    row('A `fastmcp` file, unchanged: `async def`', async.hosted, async, 1.2),
    row('A `fastmcp` file, unchanged: `def`', sync.hosted, sync, 1.2),
  ];
}

export async function measureServices(
  peers: readonly Peer[],
  { rounds: count, scratch }: Options,
): Promise<Comparison[]> {
  const web = createServer(({ url = '' }, response) => {
    const [, a, b] = url.split('/');
    response.end(String(Number(a) + Number(b)));
  });
  await once(web.listen(0, '127.0.0.1'), 'listening');
  const postgres = await startPostgres();
  try {
    const webHost = `127.0.0.1:${(web.address() as AddressInfo).port}`;
    const env = { WEB_URL: `http://${webHost}`, DATABASE: postgres.url };
    const direct = await startPeers(peers, 'services', scratch, env);
    const box = await startBox(join(scratch, 'services'));
    const network = [webHost, `127.0.0.1:${postgres.port}`];
    await box.upload('services', codeOf('services'), { network, env });

    const rounds = new Rounds();
    const works = Object.entries({
      fetch_async: '50 HTTP requests at once, `async def`',
      fetch_sync: '50 HTTP requests at once, `def`',
      query_async: '50 PostgreSQL queries at once, `async def`',
      query_sync: '50 PostgreSQL queries at once, `def`',
    }).map(([tool, work]) => ({
      work,
      ours: rounds.add('', () => burstMs(box.endpoint(FORM), tool, REQUESTS)),
      theirs: onPeers(rounds, direct, tool, REQUESTS),
    }));
    // One burst is short, so there are more of them.
    await rounds.run(3 * count);
    return works.flatMap(({ work, ours, theirs }) => beside(work, ours, theirs, 1.2));
  } finally {
    await stopServers();
    await postgres.stop();
    web.close().closeAllConnections();
  }
}
