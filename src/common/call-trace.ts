import { setImmediate as nextTurn } from 'node:timers/promises';
import { newEntryId } from '../storage/journal';

const MAX_OUTPUT_CHARACTERS = 8192;

/** One call's place among the calls around it, and what it printed. */
export class CallTrace {
  readonly id = newEntryId();
  readonly startedAt = performance.now();
  /** How many calls it runs inside. */
  readonly depth: number;
  output = '';
  /** Cancel the calls that it has made. Absent until it makes one. */
  children?: Set<() => void>;
  ended = false;

  constructor(readonly parent?: CallTrace) {
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The line must be masked already: the cut could go through a secret. */
  capture(line: string): void {
    const room = MAX_OUTPUT_CHARACTERS - this.output.length;
    if (room > 0) this.output += line.length < room ? `${line}\n` : `${line.slice(0, room)}…\n`;
  }
}

/**
 * What a call printed comes on another pipe than its answer, and may be read later. Two turns of the
 * event loop have a look at every pipe between them.
 */
export async function outputRead(): Promise<void> {
  await nextTurn();
  await nextTurn();
}
