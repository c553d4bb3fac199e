import { constants } from 'node:os';
import type { WorkerMemory } from '../limits/worker-memory';

export interface Ending {
  /** What the supervisor said of the worker; empty if it was itself ended first. */
  readonly report: string;
  readonly code: number | null;
  readonly signal: string | null;
}

/** Completes "The tool's process …". */
export function describeEnding({ report, code, signal }: Ending, memory: WorkerMemory): string {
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
