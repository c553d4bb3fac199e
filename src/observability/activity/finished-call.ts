import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Outcome } from '../../storage/logs/call-log.repository';

/** All that is known of a call as it ends. Nothing is done with it on the call's own path. */
export interface FinishedCall {
  readonly call: {
    readonly id: string;
    readonly parent?: { readonly id: string };
    readonly caller: { readonly id: string; readonly name?: string; readonly openedBy?: string };
    /** A tool's name, or a method such as `resources/read`. */
    readonly name: string;
    readonly args: object;
    /** What it printed. Read it after `outputRead`. */
    readonly output: string;
  };
  /** Absent where the caller named something that it cannot see. */
  readonly source?: {
    readonly origin?: { readonly upload: string; readonly version: number };
    readonly unlogged?: readonly string[];
  };
  readonly outcome: Outcome;
  readonly error?: string;
  readonly durationMs: number;
  readonly endedAt: number;
}

/**
 * What a call printed comes on another pipe than its answer, and may be read later. Two turns of the
 * event loop have a look at every pipe between them.
 */
export async function outputRead(): Promise<void> {
  await nextTurn();
  await nextTurn();
}
