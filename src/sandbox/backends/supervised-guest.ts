import type { ChildProcess } from 'node:child_process';
import type { Duplex, Readable } from 'node:stream';
import { killGroup } from '../environments/spawn-detached';
import type { WorkerMemory } from '../limits/worker-memory';
import { describeEnding } from './exit-status';
import { goLine } from './guest-command';
import type { GuestProcess } from './sandbox-backend';

/** No input; stdout and stderr; the channel; the supervisor's lifeline. */
export const GUEST_STDIO = ['ignore', 'pipe', 'pipe', 'pipe', 'pipe'] as const;

const SUPERVISOR_GRACE_MS = 2000;
const MAX_REPORT_LENGTH = 64;

export function pipeOf(child: ChildProcess, descriptor: number): Duplex {
  return (child.stdio as readonly unknown[])[descriptor] as Duplex;
}

/** A spawned process that runs start.py, whose other half is guest/box_start/supervisor.py. */
export class SupervisedGuest implements GuestProcess {
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly channel: Duplex;
  readonly ended: Promise<string>;
  isReleased = false;
  private readonly lifeline: Duplex;

  constructor(
    private readonly child: ChildProcess,
    memory: WorkerMemory,
  ) {
    this.stdout = pipeOf(child, 1);
    this.stderr = pipeOf(child, 2);
    this.channel = pipeOf(child, 3);
    this.lifeline = pipeOf(child, 4);
    this.ended = Promise.all([exitOf(child), this.readReport()]).then(([exit, report]) =>
      describeEnding({ ...exit, report }, memory),
    );
  }

  /** Lets the supervisor start the worker, with the policy's variables. */
  release(variables: Readonly<Record<string, string>>): void {
    this.isReleased = true;
    this.lifeline.write(goLine(variables));
  }

  kill(): void {
    if (!this.lifeline.writable) return;
    this.lifeline.end();
    const timer = setTimeout(() => killGroup(this.child), SUPERVISOR_GRACE_MS);
    void this.ended.then(() => clearTimeout(timer));
  }

  private readReport(): Promise<string> {
    let report = '';
    this.lifeline.on('data', (chunk: Buffer) => {
      report = (report + chunk.toString()).slice(0, MAX_REPORT_LENGTH);
    });
    return new Promise((resolve) => this.lifeline.once('close', () => resolve(report)));
  }
}

export function exitOf(
  child: ChildProcess,
): Promise<{ code: number | null; signal: string | null }> {
  return new Promise((resolve) => child.once('exit', (code, signal) => resolve({ code, signal })));
}
