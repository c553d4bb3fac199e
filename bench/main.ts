import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, InvalidArgumentError } from 'commander';
import * as parse from '../src/config/parsers';
import type { Parser } from '../src/config/setting';
import { calls } from './calls/calls.benchmark';
import { cli } from './cli/cli.benchmark';
import { docs } from './docs/docs.benchmark';
import { hosts } from './hosts/hosts.benchmark';
import { scale } from './scale/scale.benchmark';
import { servers } from './servers/servers.benchmark';
import type { Benchmark, Options } from './support/benchmark';
import { stopServers } from './support/processes';
import { waiting } from './waiting/waiting.benchmark';

const BENCHMARKS: Record<string, Benchmark> = { waiting, calls, servers, scale, hosts, docs, cli };

async function run(names: string[], options: Omit<Options, 'scratch'>): Promise<void> {
  const load = loadavg()[0]?.toFixed(2);
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}; load average ${load}`);
  for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
    if (names.length > 0 && !names.includes(name)) continue;
    console.log(`\n## ${name}`);
    const met = await withScratch((scratch) => benchmark({ ...options, scratch }));
    if (!met) process.exitCode = 1;
  }
}

/** Leaves no server and no file behind, also after an error or a signal. */
async function withScratch<T>(work: (scratch: string) => Promise<T>): Promise<T> {
  const scratch = mkdtempSync(join(tmpdir(), 'mcp-box-bench-'));
  try {
    return await Promise.race([work(scratch), interruption()]);
  } finally {
    await stopServers();
    rmSync(scratch, { recursive: true, force: true });
  }
}

function interruption(): Promise<never> {
  return new Promise((_resolve, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM'] as const) {
      process.on(signal, () => reject(new Error(`Stopped by ${signal}`)));
    }
  });
}

function argument<T>(parser: Parser<T>): Parser<T> {
  return (text) => {
    try {
      return parser(text);
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  };
}

new Command('npm run bench --')
  .addArgument(new Argument('[name...]', 'default: all').choices(Object.keys(BENCHMARKS)))
  .option('--rounds <count>', 'measurements of each server', argument(parse.count), 5)
  .option('--seconds <seconds>', 'length of one measurement', argument(parse.seconds), 1)
  .option('--corpus <file>', 'an llms-full.txt, for the quality of the search')
  .option('--questions <file>', 'questions on that corpus', 'bench/docs/intuition-questions.json')
  .action(run)
  .parseAsync()
  .catch((error: Error) => {
    console.error(error.message);
    process.exit(2);
  });
