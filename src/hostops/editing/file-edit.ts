import { mkdir, readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { errorCode, followLinks, ignoreMissing } from '../../common/disk';
import { ToolFailure } from '../../common/tool-error';
import { FileBusyError, updateFile } from '../../common/write-lock';

export type Undo = () => Promise<void>;

/** A file's bytes, one to a character, so that they are written back the same in any encoding. */
export async function readBytes(path: string): Promise<string | undefined> {
  return readFile(path, 'latin1').catch(ignoreMissing);
}

export function toBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/**
 * `edit` takes and returns bytes as `readBytes` does, and may be run again. The undo skips a file
 * that has changed since.
 */
export async function editFile(path: string, edit: (bytes: string) => string): Promise<Undo> {
  let before: string | undefined;
  let after = '';
  const written = await update(path, async () => {
    before = await readBytes(path);
    after = edit(before ?? '');
    return after === (before ?? '') ? undefined : Buffer.from(after, 'latin1');
  });
  return async () => {
    if (!written) return;
    const old = before;
    if (old !== undefined) await editFile(path, (now) => (now === after ? old : now));
    else if ((await readBytes(path)) === after) await rm(await followLinks(path));
  };
}

/** Runs work of several steps on a file while no other process runs such work on it. */
export async function exclusively<T>(path: string, work: () => Promise<T>): Promise<T> {
  let result!: T;
  // The lock is that of a file which is never written, so the work can edit the real one.
  await update(`${path}-turn`, async () => void (result = await work()));
  return result;
}

async function update(path: string, edit: () => Promise<Buffer | undefined>): Promise<boolean> {
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    return await updateFile(path, edit);
  } catch (error) {
    if (error instanceof FileBusyError) throw new ToolFailure(error.message);
    if (errorCode(error) === undefined) throw error;
    throw new ToolFailure(
      `Cannot change a file in ${dirname(path)}: ${(error as Error).message}. Check that it can be written.`,
    );
  }
}
