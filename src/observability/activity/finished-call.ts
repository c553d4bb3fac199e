import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Outcome } from '../../storage/logs/call-log.repository';

const MAX_OUTPUT_CHARACTERS = 8192;

/** What a call printed. Read it after `outputRead`. */
export class CallOutput {
  text = '';

  readonly capture = (line: string): void => {
    const room = MAX_OUTPUT_CHARACTERS - this.text.length;
    if (room > 0) this.text += line.length < room ? `${line}\n` : `${line.slice(0, room)}…\n`;
  };
}

/**
 * A finished call. It is buffered until the next write, so it holds neither the result nor the
 * connection.
 */
export interface FinishedCall {
  readonly id: string;
  readonly parentId?: string;
  readonly caller: { readonly id: string; readonly name?: string; readonly openedBy?: string };
  /** A tool's name, or a method such as `resources/read`. */
  readonly name: string;
  readonly args: object;
  readonly output: CallOutput;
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
 * A call's output arrives on a different pipe from its result, and may be read later. Waiting two
 * turns of the event loop ensures that every pipe has been polled.
 */
export async function outputRead(): Promise<void> {
  await nextTurn();
  await nextTurn();
}
