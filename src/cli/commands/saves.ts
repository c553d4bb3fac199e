import { setTimeout as sleep } from 'node:timers/promises';
import { readInput } from '../invocation';

const LOOK_MS = 150;

export interface Saves extends AsyncIterable<Buffer> {
  /** Has the file's content given again, changed or not. */
  repeat(): void;
}

/**
 * A file's content, at first and after each change. It is read by its path, since change events
 * get lost when an editor saves by renaming, and on the mounts of containers and virtual machines.
 */
export function savesOf(file: string): Saves {
  let given: Buffer | undefined;
  return {
    repeat: () => (given = undefined),
    async *[Symbol.asyncIterator]() {
      for (let before: Buffer | undefined; ; await sleep(LOOK_MS)) {
        const now = await readInput(file).catch(() => undefined);
        // A file that is missing or still growing is in the middle of a save.
        if (now && before?.equals(now) && !given?.equals(now)) yield (given = now);
        before = now;
      }
    },
  };
}
