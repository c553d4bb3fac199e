import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from '../../src/hostops/shell/quote';
import { type Box, MAIN, tempDirectory } from '../support/box';

interface RunOptions {
  cwd: string;
  env: Record<string, string | undefined>;
  /** Written to the standard input, which is then closed; on a terminal it stays open. */
  input?: string;
  /** Runs on a pseudo-terminal, whose screen is then `stdout`. */
  terminal?: boolean;
}

/** Starts the real executable. `seen` holds what it has printed so far. */
function launch(args: string[], { cwd, env, input, terminal }: RunOptions) {
  const words = [process.execPath, MAIN, ...args];
  const [command, ...rest] = terminal
    ? ['script', '-qec', words.map(quote).join(' '), '/dev/null']
    : words;
  const child = spawn(command!, rest, { cwd, env: { ...env, TERM: 'xterm', SHELL: '/bin/sh' } });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  }
  if (!terminal) child.stdin.on('error', () => undefined).end(input);
  const ended = once(child, 'close').then(([status]) => ({ ...seen, status }));
  return { child, seen, ended };
}

/** Runs commands with a server's environment, in a directory of the spec's own. */
export function useCommands(box: () => Box) {
  const cwd = tempDirectory();
  const started = [];

  function start(args: string[], { env, ...options }: Partial<RunOptions> = {}) {
    const running = launch(args, {
      cwd,
      env: { ...box().env, NO_COLOR: undefined, ...env },
      ...options,
    });
    started.push(running.child);
    return running;
  }
  const run = (args: string[], options?: Partial<RunOptions>) => start(args, options).ended;
  async function ok(args: string[], options?: Partial<RunOptions>) {
    const result = await run(args, options);
    expect(result).toMatchObject({ status: 0, stderr: expect.any(String) });
    return result.stdout;
  }
  const json = async (args: string[], options?: Partial<RunOptions>) =>
    JSON.parse(await ok([...args, '--json'], options));
  const write = (name: string, text: string) => writeFileSync(join(cwd, name), text);

  afterEach(() => started.splice(0).forEach((child) => child.kill()));
  afterAll(() => rmSync(cwd, { recursive: true }));
  return { cwd, start, run, ok, json, write };
}

export const refusal = (status: number, words: string) => ({
  status,
  stdout: '',
  stderr: expect.stringContaining(words),
});
