import { mkdir, readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errorCode, followLinks, ignoreMissing, versionOf } from '../../common/disk';
import { ToolFailure } from '../../common/tool-error';
import { WriteLock } from '../../common/write-lock';

const LOCK_WAIT_SECONDS = 30;

export type Undo = () => Promise<void>;

/** A file's bytes, one to a character, so that they are written back the same in any encoding. */
export async function readBytes(path: string): Promise<string | undefined> {
  return readFile(path, 'latin1').catch(ignoreMissing);
}

export function toBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/**
 * Replaces a file atomically, keeping links to it, its mode and its owner. `edit` takes and returns
 * bytes as `readBytes` does, and may be run again. The undo spares a file that has changed since.
 */
export async function editFile(path: string, edit: (bytes: string) => string): Promise<Undo> {
  for (;;) {
    const undo = await holding(path, async (lock, target): Promise<Undo | undefined> => {
      const version = versionOf(target);
      const before = await readBytes(target);
      const after = edit(before ?? '');
      if (after === (before ?? '')) return () => Promise.resolve();
      await lock.prepare(Buffer.from(after, 'latin1'));
      // Editors and ssh take no lock, so start again if one has written meanwhile.
      if (versionOf(target) !== version || !(await lock.commit())) return undefined;
      return async () => {
        if (before !== undefined) await editFile(target, (now) => (now === after ? before : now));
        else if ((await readBytes(target)) === after) await rm(target);
      };
    });
    if (undo) return undo;
  }
}

/** Runs work of several steps on a file while no other process runs such work on it. */
export function exclusively<T>(path: string, work: () => Promise<T>): Promise<T> {
  return holding(`${path}-turn`, work);
}

async function holding<T>(
  path: string,
  work: (lock: WriteLock, target: string) => Promise<T>,
): Promise<T> {
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const target = await followLinks(path);
    const lock = await acquire(target);
    return await work(lock, target).finally(() => lock.release());
  } catch (error) {
    if (errorCode(error) === undefined) throw error;
    throw new ToolFailure(
      `Cannot change a file in ${dirname(path)}: ${(error as Error).message}. Check that it can be written.`,
    );
  }
}

async function acquire(target: string): Promise<WriteLock> {
  const deadline = performance.now() + LOCK_WAIT_SECONDS * 1000;
  while (performance.now() < deadline) {
    const lock = await WriteLock.attempt(target);
    if (lock) return lock;
  }
  throw new ToolFailure(
    `Other calls have kept ${dirname(target)} busy for ${LOCK_WAIT_SECONDS} s. Try again.`,
  );
}
