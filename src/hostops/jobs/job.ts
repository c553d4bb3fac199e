import type { StreamName, SudoMode } from '../remote/remote-shell';
import { type Cursor, type OutputWindow, type Piece, pieceAt, pieceOf } from './output-piece';

export const JOB_STATUSES = ['running', 'done', 'killed', 'error'] as const;
export type PerStream<Value> = Readonly<Record<StreamName, Value>>;

export interface JobState {
  readonly status: (typeof JOB_STATUSES)[number];
  readonly exitCode: number | null;
  readonly error: string;
  /** Of a killed job: whether the host confirmed that its processes ended. */
  readonly endConfirmed: boolean | null;
}

export const RUNNING: JobState = {
  status: 'running',
  exitCode: null,
  error: '',
  endConfirmed: null,
};

export interface JobRequest {
  readonly host: string;
  readonly command: string;
  readonly cwd: string;
  readonly sudo: SudoMode;
  readonly tty: boolean;
}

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
  readonly pieces: PerStream<Piece>;
}

/** One kind of job. To an owner, the jobs of others do not exist. */
export interface JobKeeper {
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
export function consume(
  windows: PerStream<OutputWindow>,
  cursors: PerStream<Cursor>,
  offsets: ReadRequest['offsets'],
  state: JobState,
): { pieces: PerStream<Piece>; cursors: PerStream<Cursor> } {
  const finished = state.status !== 'running';
  const pieces = perStream((stream) => {
    const offset = offsets[stream];
    return offset === undefined
      ? pieceOf(windows[stream], cursors[stream], finished)
      : pieceAt(windows[stream], offset, finished);
  });
  const moved = perStream((stream) =>
    offsets[stream] === undefined
      ? { offset: pieces[stream].next, missed: pieces[stream].truncated }
      : cursors[stream],
  );
  return { pieces, cursors: moved };
}

/** Of jobs in the order of their start, the finished ones that the history has no room for. */
export function beyondHistory<Kind extends Job>(jobs: readonly Kind[], history: number): Kind[] {
  return jobs.filter(({ state }) => state.status !== 'running').slice(0, -history);
}
