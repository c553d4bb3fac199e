import { spawn } from 'node:child_process';
import type { Environment } from '../../config/settings';
import { StartGuard } from './start-guard';

export interface CommandOptions {
  readonly cwd: string;
  readonly env: Environment;
  readonly signal: AbortSignal;
  readonly input?: string;
}

export interface CommandResult {
  readonly ok: boolean;
  readonly stdout: string;
  /** Also says why a command could not be started, or what ended it. */
  readonly stderr: string;
}

/**
 * Runs a program with no shell. An abort ends all its processes and rejects with the reason. They
 * also end when the server is killed.
 */
export async function runCommand(
  [file, ...args]: readonly [string, ...string[]],
  { cwd, env, signal, input }: CommandOptions,
): Promise<CommandResult> {
  signal.throwIfAborted();
  const guard = new StartGuard();
  const child = spawn(file, args, { cwd, env, detached: true });
  if (child.pid !== undefined) guard.add(child.pid);
  let stdout = '';
  let stderr = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  child.on('error', (error) => (stderr += error.message));
  // A program that exits without reading its input is judged by its status.
  child.stdin.on('error', () => undefined).end(input);

  const killGroup = (): void => {
    try {
      if (child.pid !== undefined) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group has just ended by itself.
    }
  };
  signal.addEventListener('abort', killGroup);
  await new Promise((resolve) => child.on('close', resolve));
  signal.removeEventListener('abort', killGroup);
  if (child.pid !== undefined) guard.delete(child.pid);
  guard.close();
  signal.throwIfAborted();

  if (child.signalCode) stderr += `\n${file} was ended by ${child.signalCode}`;
  return { ok: child.exitCode === 0, stdout, stderr };
}
