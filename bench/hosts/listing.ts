import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { isDeepStrictEqual, promisify } from 'node:util';
import type { Client } from '@modelcontextprotocol/client';
import type { Box } from '../../test/support/box';
import { call } from '../../test/support/call';
import type { Hosts } from '../../test/support/ssh-hosts/hosts';
import { startsProcess } from '../support/process-tree';
import { timeMs } from '../support/timing';
import { startListeners } from './listeners';
import { FLEET_SIZE, type Listing } from './report';

/** A round takes seconds, most of them a fixed time-out. */
const MAX_ROUNDS = 3;

interface Host {
  readonly alias: string;
  readonly port: number;
  readonly status: string;
}

/** Replaces the hosts' ssh config. */
export async function measureListing(hosts: Hosts, box: Box, rounds: number): Promise<Listing> {
  const client = await box.connect('http-session', { key: box.adminKey });
  const listing: Listing = { one: [], fleet: [], cached: [], sshG: [], cacheStartedProcess: false };
  const listeners = await startListeners(FLEET_SIZE / 2);
  const ports = [...listeners.silent, ...listeners.answering].toSorted((a, b) => a - b);

  /** New aliases each time, so that nothing remembered can help. */
  const configure = (prefix: string, chosen: number[]): Host[] => {
    const fleet = chosen.map((port) => {
      const status = listeners.silent.includes(port) ? 'unavailable' : 'available';
      return { alias: `${prefix}-${port}`, port, status };
    });
    const blocks = fleet.map(
      (host) => `Host ${host.alias}\nHostName 127.0.0.1\nPort ${host.port}\n`,
    );
    writeFileSync(hosts.configFile, blocks.join(''));
    return fleet;
  };
  /** Adds the time to `times`, and says whether the call started a process. */
  const list = (times: number[], expected: Host[], refresh: boolean): Promise<boolean> =>
    startsProcess(box.pid, async () =>
      times.push(await timeMs(() => expectListed(client, expected, refresh))),
    );

  try {
    const lastRound = Math.min(rounds, MAX_ROUNDS);
    for (let round = 1; round <= lastRound; round++) {
      console.error(`list_hosts: round ${round} of ${lastRound}`);
      await list(listing.one, configure(`one${round}`, listeners.silent.slice(0, 1)), true);
      const fleet = configure(`fleet${round}`, ports);
      if (!(await list(listing.fleet, fleet, true))) {
        throw new Error('The check for new processes missed those of an uncached list_hosts');
      }
      if (await list(listing.cached, fleet, false)) listing.cacheStartedProcess = true;
      listing.sshG.push(await timeMs(() => resolveAll(hosts.configFile, fleet)));
    }
    return listing;
  } finally {
    await listeners.close();
  }
}

async function expectListed(client: Client, expected: Host[], refresh: boolean): Promise<void> {
  const { hosts } = (await call(client, 'list_hosts', { refresh })) as { hosts: Host[] };
  const listed = hosts.map(({ alias, port, status }) => ({ alias, port, status }));
  for (let index = 0; index < Math.max(listed.length, expected.length); index++) {
    if (isDeepStrictEqual(listed[index], expected[index])) continue;
    const [got, wanted] = [listed[index], expected[index]].map((host) => JSON.stringify(host));
    throw new Error(`list_hosts gave ${got} in place of ${wanted}`);
  }
}

async function resolveAll(configFile: string, fleet: Host[]): Promise<void> {
  const queue = fleet.values();
  const drain = async (): Promise<void> => {
    for (const { alias } of queue)
      await promisify(execFile)('ssh', ['-F', configFile, '-G', alias]);
  };
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
}
