import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, textOf } from '../../test/support/box';
import { call } from '../../test/support/call';
import { type Hosts, startHosts } from '../../test/support/ssh-hosts/hosts';
import { whyNoMachine } from '../../test/support/ssh-hosts/machine';
import type { Options } from '../support/benchmark';
import { median } from '../support/statistics';
import { best, type Comparison } from '../support/targets';
import { timeMs } from '../support/timing';
import type { RunTimes } from './report';
import { connectSshMcp } from './ssh-mcp';
import { withBox } from './with-box';

/** An alias of the test hosts, and its user. */
const HOST = 'direct';
const COMMAND = 'echo hi';
const WARM_UP_CALLS = 20;
const MAX_RUN_TO_BARE = 1.3;

/** Runs the command once, and resolves to what it printed. */
type Runner = () => Promise<string>;

/**
 * A warm `run` beside bare ssh, or no row where the test hosts cannot start. This process starts the
 * bare ssh, which takes longer the more memory it holds, so call this before any work that needs much.
 */
export async function compareWarmRun(options: Options): Promise<Comparison[]> {
  const reason = whyNoMachine();
  if (reason) {
    console.log(`A warm SSH run is not measured: ${reason}.`);
    return [];
  }
  const hosts = await startHosts();
  const { bare, stdio, http } = await withBox(hosts, options.scratch, async (box) =>
    race(
      { bare: bareSsh(hosts, join(options.scratch, 'master')), ...(await boxRunners(box)) },
      options,
    ),
  ).finally(hosts.stop);
  const transports = [
    { label: 'over stdio', values: stdio },
    { label: 'over HTTP', values: http },
  ];
  return [
    {
      work: 'A warm SSH `run`',
      unit: 'ms',
      ours: best(transports, 'highest'),
      theirs: { label: 'bare `ssh`', values: bare },
      bound: { atMost: MAX_RUN_TO_BARE },
    },
  ];
}

export async function measureRun(hosts: Hosts, box: Box, options: Options): Promise<RunTimes> {
  const peer = await connectSshMcp(hosts, HOST, options.scratch);
  try {
    return await race({ ...(await boxRunners(box)), peer: peerRun(peer) }, options);
  } finally {
    await peer.close();
  }
}

async function boxRunners(box: Box): Promise<Record<'stdio' | 'http', Runner>> {
  return {
    stdio: boxRun(await box.connect('stdio')),
    http: boxRun(await box.connect('http-session', { key: box.adminKey })),
  };
}

async function race<Name extends string>(
  runners: Record<Name, Runner>,
  { rounds, seconds }: Options,
): Promise<Record<Name, number[]>> {
  const times = {} as Record<Name, number[]>;
  const names = Object.keys(runners) as Name[];
  const timeOnce = (name: Name): Promise<number> =>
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
      (times[name] ??= []).push(median(latencies));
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
