import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { quote } from '../../src/hostops/shell/quote';
import { MAIN } from '../support/box';

export interface RunOptions {
  cwd: string;
  env: Record<string, string | undefined>;
  /** Written to the standard input, which is then closed; on a terminal it stays open. */
  input?: string;
  /** Runs on a pseudo-terminal, whose screen is then `stdout`. */
  terminal?: boolean;
}

/** Starts the real executable. `seen` holds what it has printed so far. */
export function launch(args: string[], { cwd, env, input, terminal }: RunOptions) {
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
