import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { quote } from '../../src/hostops/shell/quote';
import { Box, MAIN, tempDirectory } from '../support/box';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';
import { type Step, stepsOf } from './guide';
import { escapeRegExp, matchOutput } from './output';
import { type Job, startShell } from './shell';

/** What a guide's reader has, beside the Box. */
export interface StandIns {
  env?: Record<string, string | undefined>;
  /** Text of the guide, such as a URL, and what takes its place in files, commands and output. */
  replace?: Record<string, string>;
  stop?: () => unknown;
}

const SERVE = /^(?:\w+=\S* )*mcp-box serve\b/;
const SERVING = '"mcpServers"';

/** The build as `mcp-box`, with a port of the test's own in place of the default. */
const executable = (port: number) => `#!/bin/bash
if [[ $1 =~ ^(serve|doctor)$ && $* != *--port* ]]; then set -- "$@" --port ${port}; fi
exec ${quote(process.execPath)} ${quote(MAIN)} "$@"
`;

/** An empty directory and home, and a shell that has `mcp-box`. */
export async function startTerminal(env: StandIns['env'] = {}) {
  const root = tempDirectory();
  const [bin, home, cwd] = ['bin', 'home', 'work'].map((name) => join(root, name));
  for (const directory of [bin, cwd]) mkdirSync(directory!);
  const port = await freePortPair();
  writeFileSync(join(bin!, 'mcp-box'), executable(port), { mode: 0o755 });
  const variables = {
    PATH: `${bin}:${process.env.PATH}`,
    MCP_BOX_TOOLSETS: undefined,
    FORCE_COLOR: undefined,
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    ...env,
  };
  const shell = startShell(cwd!, new Box(port, { home, env: variables }).env);
  let server: Job | undefined;
  return {
    shell,
    port,
    async write(path: string, text: string) {
      const file = resolve(await shell.directory(), path);
      // A guide may name a file in /etc, which must not be this machine's.
      if (!file.startsWith(`${tmpdir()}/`))
        throw new Error(`${file} is not a temporary file. Replace its path in stand-ins.ts.`);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    },
    /** Stops the last server first, as the reader would with Ctrl-C. */
    async serve(command = 'mcp-box serve') {
      await server?.stop();
      const started = (server = await shell.start(command));
      const isServing = () => started.output().includes(SERVING);
      await eventually(async () => expect(isServing() || !(await started.isRunning())).toBe(true));
      if (!isServing()) throw new Error(`The server did not start:\n${started.output()}`);
      return started;
    },
    async stop() {
      await server?.stop();
      await shell.stop();
      rmSync(root, { recursive: true, force: true });
    },
  };
}

export type Terminal = Awaited<ReturnType<typeof startTerminal>>;

/** Follows a guide, and rejects at the first step that does not go as it says. */
export async function runGuide(markdown: string, standIns: StandIns = {}) {
  const terminal = await startTerminal(standIns.env);
  try {
    const steps = stepsOf(markdown);
    const first = steps.find((step) => step.type === 'command');
    if (first && !SERVE.test(first.command)) await terminal.serve();
    await runSteps(terminal, steps, standIns.replace);
  } finally {
    await terminal.stop();
    await standIns.stop?.();
  }
}

export async function runSteps(terminal: Terminal, steps: Step[], replace?: StandIns['replace']) {
  const run = stepRunner(terminal, replace);
  for (const step of steps) {
    await run(step).catch(({ message }) => {
      throw new Error(`Line ${step.line}: ${message}`);
    });
  }
}

function stepRunner({ shell, port, serve, write }: Terminal, replace: StandIns['replace']) {
  const fixed = new Map(
    Object.entries({
      '47070': String(port),
      '47071': String(port + 1),
      ...replace,
    }),
  );
  /** The ids that the guide's output has shown, which its later commands use. */
  const seen = new Map<string, string>();

  const typed = (text: string) => replaceAll(text, new Map([...fixed, ...seen]));
  function compare(shown: string, printed: string) {
    const values = matchOutput(replaceAll(shown, fixed), printed);
    if (!values) throw new Error(`The guide shows:\n${shown}\n\nThe command printed:\n${printed}`);
    for (const [example, real] of values) seen.set(example, real);
  }

  return async (step: Step) => {
    if (step.type === 'file') return write(typed(step.path), typed(step.text));
    const command = typed(step.command);
    if (SERVE.test(command) && !step.fails) {
      return compare(step.output, (await serve(command)).output());
    }
    if (step.interrupted) {
      const job = await shell.start(command);
      return eventually(() => compare(step.output, job.output())).finally(job.stop);
    }
    const { status, output } = await shell.run(command);
    if ((status !== 0) !== step.fails) throw new Error(`The exit status was ${status}:\n${output}`);
    compare(step.output, output);
  };
}

/** In one pass and longest first, so that no replacement is replaced again. */
function replaceAll(text: string, replacements: Map<string, string>) {
  const originals = [...replacements.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(originals.map(escapeRegExp).join('|'), 'g');
  return text.replace(pattern, (original) => replacements.get(original)!);
}
