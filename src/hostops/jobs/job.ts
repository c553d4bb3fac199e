import { z } from 'zod';
import type { RemoteCommand, StreamName } from '../remote/remote-command';
import {
  type Cursor,
  type OutputWindow,
  textAtOffset,
  textFromCursor,
  type TextRange,
} from './job-output';

export const JOB_STATUSES = ['running', 'done', 'killed', 'error'] as const;
export type PerStream<Value> = Readonly<Record<StreamName, Value>>;

export const jobStateSchema = z.object({
  status: z.enum(JOB_STATUSES),
  exitCode: z.int().nullable(),
  error: z.string(),
  /** Of a killed job: whether the host confirmed that its processes ended. */
  endConfirmed: z.boolean().nullable(),
});
export type JobState = z.output<typeof jobStateSchema>;

export const RUNNING: JobState = {
  status: 'running',
  exitCode: null,
  error: '',
  endConfirmed: null,
};

export type JobRequest = Pick<RemoteCommand, 'host' | 'command' | 'cwd' | 'sudo' | 'tty'>;

export interface Job {
  readonly id: string;
  readonly owner: string;
  readonly host: string;
  readonly command: string;
  readonly cwd: string;
  readonly startedAt: string;
  readonly state: JobState;
}

export interface ReadRequest {
  readonly waitSeconds: number;
  /** A stream with no offset is read from its cursor, which then moves. */
  readonly offsets: Partial<PerStream<number>>;
  readonly limit: number;
  readonly signal: AbortSignal;
}

export interface Reading {
  readonly job: Job;
  readonly output: PerStream<TextRange>;
}

/** One kind of job. To an owner, the jobs of others do not exist. */
export interface JobRunner {
  start(owner: string, request: JobRequest): Promise<Job>;
  read(owner: string, id: string, request: ReadRequest): Promise<Reading | undefined>;
  /** Resolves to whether the end was confirmed; to undefined where no such job runs. */
  kill(owner: string, id: string): Promise<boolean | undefined>;
  hostOf(owner: string, id: string): string | undefined;
  list(owner: string): Promise<Job[]> | Job[];
  owners(): string[];
}

export function perStream<Value>(valueOf: (stream: StreamName) => Value): PerStream<Value> {
  return { stdout: valueOf('stdout'), stderr: valueOf('stderr') };
}

/** Turns windows into text, and moves the cursors of the streams that were read from them. */
export function readWindows(
  windows: PerStream<OutputWindow>,
  cursors: PerStream<Cursor>,
  offsets: ReadRequest['offsets'],
  state: JobState,
): { output: PerStream<TextRange>; cursors: PerStream<Cursor> } {
  const finished = state.status !== 'running';
  const output = perStream((stream) => {
    const offset = offsets[stream];
    return offset === undefined
      ? textFromCursor(windows[stream], cursors[stream], finished)
      : textAtOffset(windows[stream], offset, finished);
  });
  const moved = perStream((stream) =>
    offsets[stream] === undefined
      ? { offset: output[stream].next, missed: output[stream].truncated }
      : cursors[stream],
  );
  return { output, cursors: moved };
}

/** Of jobs in the order of their start, the finished ones that the history has no room for. */
export function expiredJobs<Kind extends Job>(jobs: readonly Kind[], history: number): Kind[] {
  return jobs.filter(({ state }) => state.status !== 'running').slice(0, -history);
}
