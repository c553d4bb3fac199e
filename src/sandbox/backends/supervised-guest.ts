import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import type { Duplex, Readable } from 'node:stream';
import { definitions } from '../../config/definitions';
import { killGroup, SYSTEM_PATH } from '../environments/processes';
import type { GuestProcess, Usage, WorkerMemory } from '../program';

/** Where the guest finds things, as it sees them. */
export interface GuestLayout {
  readonly python: string;
  readonly guest: string;
  readonly venv: string;
  readonly scratch: string;
  /** What a build runs in place of the worker. */
  readonly command?: readonly string[];
  readonly app?: string;
  readonly node?: string;
}

export function guestCommand(
  layout: GuestLayout,
  options: Record<string, string | number>,
): [string, ...string[]] {
  const named = Object.entries({ ...options, venv: layout.venv });
  if (layout.command) named.push(['command', JSON.stringify(layout.command)]);
  return [
    layout.python,
    ...['-I', '-S', '-B', '-X', 'utf8'],
    join(layout.guest, 'start.py'),
    ...named.map(([name, value]) => `${name}=${value}`),
  ];
}

/** The variables that a guest starts with: none comes from the server's own. */
export function guestVariables(layout: GuestLayout): Record<string, string> {
  return {
    PATH: `${join(layout.venv, 'bin')}:${dirname(layout.python)}:${SYSTEM_PATH}`,
    HOME: layout.scratch,
    TMPDIR: layout.scratch,
    LANG: 'C.UTF-8',
    VIRTUAL_ENV: layout.venv,
    ...(layout.app && { MCP_BOX_APP: layout.app }),
    ...(layout.node && { MCP_BOX_NODE: layout.node }),
    // These libraries start a thread for each core, which on a large machine is past the limits.
    OMP_NUM_THREADS: '1',
    OPENBLAS_NUM_THREADS: '1',
    MKL_NUM_THREADS: '1',
    POLARS_MAX_THREADS: '4',
    RAYON_NUM_THREADS: '4',
  };
}

/** Tells the supervisor to start the worker, and with which variables; see guest/start.py. */
export function startLine(variables: Readonly<Record<string, string>>): string {
  const pairs = Object.entries(variables).map(([name, value]) => `${name}=${value}\0`);
  return `${Buffer.from(pairs.join('')).toString('hex')}\n`;
}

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
  /** Hears how a fork of the guest ended. */
  onForkEnded?: (pid: number, report: string) => void;
  private readonly control: Duplex;
  private readonly measurements: ((usage?: Usage) => void)[] = [];

  constructor(
    private readonly child: ChildProcess,
    memory: WorkerMemory,
  ) {
    this.stdout = pipeOf(child, 1);
    this.stderr = pipeOf(child, 2);
    this.channel = pipeOf(child, 3);
    this.control = pipeOf(child, 4);
    const exit = exitOf(child);
    // The supervisor's last report is what follows its last whole line.
    let report = '';
    this.control.on('data', (chunk: Buffer) => {
      const lines = (report + chunk.toString()).split('\n');
      report = (lines.pop() ?? '').slice(0, MAX_REPORT_LENGTH);
      for (const line of lines) this.onLine(line);
    });
    const closed = new Promise((resolve) => this.control.once('close', resolve));
    this.ended = closed.then(async () => {
      for (const resolve of this.measurements.splice(0)) resolve();
      return describeExit({ ...(await exit), report }, memory);
    });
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

  interrupt(): void {
    this.command('interrupt');
  }

  measure(): Promise<Usage | undefined> {
    return new Promise((resolve) => {
      if (this.command('measure')) this.measurements.push(resolve);
      else resolve(undefined);
    });
  }

  /** Returns false where the supervisor is gone, or has been told to stop. */
  command(line: string): boolean {
    if (this.control.writable) this.control.write(`${line}\n`);
    return this.control.writable;
  }

  private onLine(line: string): void {
    const [kind, number, ...rest] = line.split(' ');
    if (kind === 'ended') this.onForkEnded?.(Number(number), rest.join(' '));
    if (kind !== 'usage') return;
    this.measurements.shift()?.({ bytes: Number(number) || 0, running: Number(rest[0]) || 0 });
  }
}

export function exitOf(child: ChildProcess): Promise<Omit<ExitStatus, 'report'>> {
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
  if (report === 'processes') {
    const setting = definitions.limits.workerProcesses.name;
    return `was ended for starting more processes and threads than a worker may (${setting})`;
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
