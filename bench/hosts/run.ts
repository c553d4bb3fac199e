import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, textOf } from '../../test/support/box';
import { call } from '../../test/support/call';
import type { Hosts } from '../../test/support/ssh-hosts/hosts';
import type { Options } from '../support/benchmark';
import { median } from '../support/statistics';
import { timeMs } from '../support/timing';
import type { RunTimes } from './report';
import { connectSshMcp } from './ssh-mcp';

/** An alias of the test hosts, and its user. */
const HOST = 'direct';
const COMMAND = 'echo hi';
const WARM_UP_CALLS = 20;

/** Runs the command once, and resolves to what it printed. */
type Runner = () => Promise<string>;

export async function measureRun(hosts: Hosts, box: Box, options: Options): Promise<RunTimes> {
  const peer = await connectSshMcp(hosts, HOST, options.scratch);
  try {
    const runners = {
      bare: bareSsh(hosts, join(options.scratch, 'master')),
      stdio: boxRun(await box.connect('stdio')),
      http: boxRun(await box.connect('http-session', { key: box.adminKey })),
      peer: peerRun(peer),
    };
    return await race(runners, options);
  } finally {
    await peer.close();
  }
}

async function race(
  runners: Record<keyof RunTimes, Runner>,
  { rounds, seconds }: Options,
): Promise<RunTimes> {
  const times: RunTimes = { bare: [], stdio: [], http: [], peer: [] };
  const names = Object.keys(runners) as (keyof RunTimes)[];
  const timeOnce = (name: keyof RunTimes): Promise<number> =>
    timeMs(async () => {
      const output = await runners[name]();
      if (output !== 'hi\n') throw new Error(`${name} answered ${JSON.stringify(output)}`);
    });

  for (const name of names) {
    for (let count = 0; count < WARM_UP_CALLS; count++) await timeOnce(name);
  }
  for (let round = 1; round <= rounds; round++) {
    console.error(`run: round ${round} of ${rounds}`);
    // The order alternates, so that a drift in the machine's speed favours nobody.
    for (const name of round % 2 ? names : names.toReversed()) {
      const latencies: number[] = [];
      const deadline = performance.now() + seconds * 1000;
      do latencies.push(await timeOnce(name));
      while (performance.now() < deadline);
      times[name].push(median(latencies));
    }
  }
  return times;
}

/** The first call leaves a master, which ends with the hosts. */
function bareSsh({ configFile }: Hosts, socket: string): Runner {
  const options = ['-oBatchMode=yes', '-oControlMaster=auto', '-oControlPersist=yes'];
  const args = ['-F', configFile, '-S', socket, ...options, HOST, COMMAND];
  return async () => (await promisify(execFile)('ssh', args)).stdout;
}

function boxRun(client: Client): Runner {
  const args = { host: HOST, command: COMMAND };
  return async () => ((await call(client, 'run', args)) as { stdout: string }).stdout;
}

function peerRun(client: Client): Runner {
  const request = { name: 'run-command', arguments: { command: COMMAND } };
  return async () => textOf(await client.callTool(request));
}
