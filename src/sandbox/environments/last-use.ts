import { statSync, utimesSync } from 'node:fs';

// An entry of the cache never changes, so its time is free to tell all processes of its last use.

export function markUsed(path: string): void {
  try {
    const now = new Date();
    utimesSync(path, now, now);
  } catch {
    // It is not built yet, or the cache is read-only.
  }
}

/** Zero for what is not there. */
export function unusedMs(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? Date.now() - stats.mtimeMs : 0;
}
