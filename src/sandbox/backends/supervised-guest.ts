import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import type { Duplex, Readable } from 'node:stream';
import { killGroup } from '../environments/processes';
import type { WorkerMemory } from '../limits/worker-memory';
import type { GuestProcess } from '../program';
import { startLine } from './guest-command';

/** No input; stdout and stderr; the channel; the supervisor's control pipe. */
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
  private readonly control: Duplex;

  constructor(
    private readonly child: ChildProcess,
    memory: WorkerMemory,
  ) {
    this.stdout = pipeOf(child, 1);
    this.stderr = pipeOf(child, 2);
    this.channel = pipeOf(child, 3);
    this.control = pipeOf(child, 4);
    this.ended = Promise.all([exitOf(child), this.readReport()]).then(([exit, report]) =>
      describeExit({ ...exit, report }, memory),
    );
  }

  /** Lets the supervisor start the worker, with the policy's variables. */
  release(variables: Readonly<Record<string, string>>): void {
    this.isReleased = true;
    this.control.write(startLine(variables));
  }

  kill(): void {
    if (!this.control.writable) return;
    this.control.end();
    const timer = setTimeout(() => killGroup(this.child), SUPERVISOR_GRACE_MS);
    void this.ended.then(() => clearTimeout(timer));
  }

  private readReport(): Promise<string> {
    let report = '';
    this.control.on('data', (chunk: Buffer) => {
      report = (report + chunk.toString()).slice(0, MAX_REPORT_LENGTH);
    });
    return new Promise((resolve) => this.control.once('close', () => resolve(report)));
  }
}

export function exitOf(
  child: ChildProcess,
): Promise<{ code: number | null; signal: string | null }> {
  return new Promise((resolve) => child.once('exit', (code, signal) => resolve({ code, signal })));
}

export interface ExitStatus {
  /** What the supervisor said of the worker; empty if it was itself ended first. */
  readonly report: string;
  readonly code: number | null;
  readonly signal: string | null;
}

/** Completes "The tool's process …". */
export function describeExit({ report, code, signal }: ExitStatus, memory: WorkerMemory): string {
  const [, kind, number] = /^(exit|signal) (\d{1,3})$/.exec(report) ?? [];
  if (kind === 'exit') return `exited with status ${number}`;
  if (kind === 'signal') return `was ended by ${signalName(Number(number))}`;
  if (report === 'stopped') return 'was stopped by the server';
  if (report === 'memory') {
    return `was ended for using more memory than a worker may (${memory.quoted})`;
  }
  if (signal) return `was ended by ${signal}`;
  // The supervisor never exits above 128: that is bwrap's way to pass on a signal.
  if (code !== null && code > 128) return `was ended by ${signalName(code - 128)}`;
  return `lost its supervisor, which exited with status ${code}`;
}

function signalName(number: number): string {
  const [name] = Object.entries(constants.signals).find(([, value]) => value === number) ?? [];
  return name ?? `signal ${number}`;
}
