import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { delimiter, isAbsolute, join } from 'node:path';
import { attempt } from '../../common/attempt';
import type { Environment } from '../../config/settings';
import { SandboxUnavailableError } from '../sandbox.errors';

export const SYSTEM_PATH = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';

interface CommandOptions {
  readonly cwd: string;
  readonly env: Environment;
  readonly signal: AbortSignal;
  readonly input?: string;
}

/** `stderr` also says why a command could not be started, or what ended it. */
type CommandResult = { ok: boolean; stdout: string; stderr: string };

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

  const kill = (): void => killGroupById(child.pid);
  signal.addEventListener('abort', kill);
  await new Promise((resolve) => child.on('close', resolve));
  signal.removeEventListener('abort', kill);
  if (child.pid !== undefined) guard.delete(child.pid);
  guard.close();
  signal.throwIfAborted();

  if (child.signalCode) stderr += `\n${file} was ended by ${child.signalCode}`;
  return { ok: child.exitCode === 0, stdout, stderr };
}

/**
 * Kills a process from `spawnDetached` and its group, unless it has exited and its pid may have
 * been reused.
 */
export function killGroup({ pid, exitCode, signalCode }: ChildProcess): void {
  if (exitCode === null && signalCode === null) killGroupById(pid);
}

function killGroupById(pid: number | undefined): void {
  // The group may just have ended, or hold only a zombie, which macOS refuses to signal.
  if (pid !== undefined) attempt(() => process.kill(-pid, 'SIGKILL'));
}

/** Starts a process in its own session, so that a Ctrl-C sent to the server does not kill it. */
export async function spawnDetached(
  [program, ...args]: readonly [string, ...string[]],
  options: SpawnOptions,
): Promise<ChildProcess> {
  try {
    const child = spawn(program, args, { ...options, detached: true });
    await once(child, 'spawn');
    // A broken pipe only means that the process has gone, which its exit reports.
    for (const emitter of [child, ...child.stdio]) emitter?.on('error', () => undefined);
    return child;
  } catch (error) {
    throw new SandboxUnavailableError(`Could not start ${program}: ${(error as Error).message}`);
  }
}

// Each line lists the process groups to kill. The input closes when the server exits, even by SIGKILL.
const SCRIPT = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -9 $groups';

/**
 * Ends installers, and sandboxes that are half made, when the server dies. `--die-with-parent` does
 * not: it ends the outer bwrap, and leaves the inner one waiting for it for ever.
 */
export class StartGuard {
  private readonly groups = new Set<number>();
  private readonly input: Socket;

  constructor() {
    const shell = spawn('/bin/sh', ['-c', SCRIPT], {
      cwd: '/',
      env: {},
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.input = shell.stdin as Socket;
    // Without the shell, sandboxes still start, and those that have started still end.
    for (const emitter of [shell, this.input]) emitter.on('error', () => undefined).unref();
  }

  add(group: number): void {
    this.groups.add(group);
    this.publish();
  }

  delete(group: number): void {
    if (this.groups.delete(group)) this.publish();
  }

  close(): void {
    this.input.end();
  }

  private publish(): void {
    this.input.write(`${[...this.groups].map((group) => -group).join(' ')}\n`);
  }
}

/** The files on `PATH` whose names match, in its order. Relative entries are not trusted. */
export async function findOnPath(name: RegExp, env: Environment): Promise<string[]> {
  const directories = new Set((env.PATH ?? '').split(delimiter).filter(isAbsolute));
  const found = await Promise.all(
    [...directories].map(async (directory) => {
      const files = await readdir(directory).catch(() => []);
      return files.filter((file) => name.test(file)).map((file) => join(directory, file));
    }),
  );
  return found.flat();
}
