import type { GuestProcess, Program } from '../program';
import type { GuestError } from '../sandbox.errors';
import type { Answer, PendingRequest } from './guest-message';
import type { GuestOutput, Throttle } from './guest-output';

/** The guest's answer to a request that it has not run, and never will. */
export const NOT_STARTED = -32001;

/** What a tracker needs of its worker. */
export interface TrackedWorker {
  readonly program: Program;
  readonly guest: GuestProcess;
  readonly output: GuestOutput;
  readonly throttle: Throttle;
  readonly callSeconds: number;
  /** The error message for a call that times out. */
  readonly timedOut: string;
  kill(reason: string): void;
  /** Says that the worker may take more calls than before, or none. */
  onChange(): void;
}

/** Sends a worker's requests, and follows each until it is answered, cancelled or timed out. */
export interface RequestTracker {
  send(request: PendingRequest, method: string, params: object): void;
  /** The running request that a guest's message says it belongs to. */
  running(tag: unknown): PendingRequest | undefined;
  /** Returns false if the answer was unexpected. */
  onAnswer(answer: Answer, characters: number): boolean;
  /** The id is absent where the answer could not be read. */
  refuseResult(reason: string, id?: unknown): void;
  /** Every answer has been read, so what has not started may go to another worker. */
  onChannelClosed(): void;
  rejectAll(error: GuestError): void;
}

/** The clock of Python's `time.monotonic()`, on Linux. */
export function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}
