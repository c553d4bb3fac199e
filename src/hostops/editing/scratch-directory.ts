import { mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { runtimeDirectory } from '../ssh/runtime-directory';

/** A private directory, whose path needs no quoting, for as long as the work lasts. */
export async function inScratchDirectory<T>(work: (path: string) => Promise<T>): Promise<T> {
  const path = await mkdtemp(join(runtimeDirectory(), 'scratch-'));
  return work(path).finally(() => rm(path, { recursive: true, force: true }));
}
