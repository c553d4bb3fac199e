import { execFileSync } from 'node:child_process';
import type { Benchmark } from '../support/benchmark';
import { ADD_TOOL, boxEnvironment, MAIN, startBox } from '../support/box';
import { median } from '../support/statistics';

const RUNS_A_ROUND = 8;
const BARE = 'a bare node';

const COMMANDS: Record<string, string[]> = {
  [BARE]: ['/dev/null'],
  'mcp-box --help': [MAIN, '--help'],
  'mcp-box ls': [MAIN, 'ls'],
  'mcp-box call add a=1 b=2': [MAIN, 'call', 'add', 'a=1', 'b=2'],
};

interface Timing {
  readonly wall: number;
  readonly cpu: number;
}

/** In milliseconds. Node cannot tell a child's CPU time, but bash can. */
function time(args: string[], home: string): Timing {
  const { PATH, MCP_BOX_HOME, MCP_BOX_ADMIN_KEY } = boxEnvironment(home);
  const script = 'TIMEFORMAT="%3R %3U %3S"; { time "$@" >/dev/null 2>&3; } 3>&2 2>&1';
  const printed = execFileSync(
    'bash',
    ['--norc', '-c', script, 'bash', process.execPath, ...args],
    {
      // Other variables, such as NODE_EXTRA_CA_CERTS, would slow the bare node, and so flatter the ratio.
      env: { PATH, MCP_BOX_HOME, MCP_BOX_ADMIN_KEY },
      encoding: 'utf8',
    },
  );
  const [wall = NaN, user = NaN, system = NaN] = printed
    .split(' ')
    .map((text) => Number(text) * 1000);
  return { wall, cpu: user + system };
}

/** Whole runs of client commands, from start to exit, beside a Node that does nothing. No target. */
export const cli: Benchmark = async ({ rounds, scratch }) => {
  await (await startBox(scratch)).upload('add', ADD_TOOL);
  const runs = Object.entries(COMMANDS).map(([name, args]) => ({
    name,
    args,
    timings: [] as Timing[],
  }));
  // In turns, so that a change in the machine's load falls on all alike.
  for (let run = 0; run < rounds * RUNS_A_ROUND; run++) {
    for (const { args, timings } of runs) timings.push(time(args, scratch));
  }
  const medians = runs.map(({ name, timings }) => ({
    name,
    wall: median(timings.map(({ wall }) => wall)),
    cpu: median(timings.map(({ cpu }) => cpu)),
  }));
  const bare = medians.find(({ name }) => name === BARE) as Timing;
  const cell = (ms: number, base: number): string =>
    `${ms.toFixed(0)} ms, ${(ms / base).toFixed(1)}x`;

  console.log(`Node ${process.versions.node}; medians of ${rounds * RUNS_A_ROUND} runs\n`);
  console.log('| Command | Time | CPU time |\n| --- | --- | --- |');
  for (const { name, wall, cpu } of medians)
    console.log(`| ${name} | ${cell(wall, bare.wall)} | ${cell(cpu, bare.cpu)} |`);
  return true;
};
