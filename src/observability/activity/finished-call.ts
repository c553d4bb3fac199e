import type { Caller } from '../../access/caller';
import type { CallTrace } from '../../common/call-trace';

export const OUTCOMES = ['ok', 'error', 'cancelled', 'refused'] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** All that is known of a call as it ends. Nothing is done with it on the call's own path. */
export interface FinishedCall {
  readonly caller: Caller;
  readonly trace: CallTrace;
  /** A tool's name, or a method such as `resources/read`. */
  readonly name: string;
  /** Absent where the caller named something that it cannot see. */
  readonly source?: {
    readonly origin?: { readonly upload: string; readonly version: number };
    readonly unlogged?: readonly string[];
  };
  readonly args: object;
  readonly outcome: Outcome;
  readonly error?: string;
  readonly durationMs: number;
  readonly endedAt: number;
}
