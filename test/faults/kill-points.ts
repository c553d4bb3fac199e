import { existsSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { sized } from './soak';
import { leftovers } from './watched-stores';

/** The short form tries only every fifth write. */
export const KILL_STEP = sized(5, 1);

/** The variables under which a process is killed just before that write, counted from 1. */
export const killAt = (write: number) => ({
  NODE_OPTIONS: `--require "${join(__dirname, 'kill-at-write.cjs')}"`,
  KILL_AT: String(write),
});

/** Spares each round the wait after which the killed command's lock counts as abandoned. */
export function ageLock({ home }: { home: string }) {
  if (!existsSync(join(home, 'config'))) return;
  for (const path of leftovers(join(home, 'config'))) {
    try {
      utimesSync(path, 1, 1);
    } catch {
      // It was the lock of a running server.
    }
  }
}
