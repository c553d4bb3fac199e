import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { SandboxUnavailableError } from '../sandbox.errors';

/** Ends a process from `spawnDetached` and its group, unless its id may be another's by now. */
export function killGroup({ pid, exitCode, signalCode }: ChildProcess): void {
  if (pid === undefined || exitCode !== null || signalCode !== null) return;
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // macOS refuses to signal a group that holds only a zombie.
  }
}

/** Starts a process in its own session, so that a Ctrl-C meant for the server spares its call. */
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
