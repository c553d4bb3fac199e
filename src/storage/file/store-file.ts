import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { errorCode, ignoreMissing, makeDirectory } from '../../common/disk';
import { FileBusyError, updateFile } from '../../common/write-lock';
import { StoreUnavailableError } from '../store.errors';
import { classifyEntries, type Entries } from '../uploads/entries';
import { CorruptTextError, formatEntries, parseEntries } from './store-text';

const REMEDIES: Readonly<Record<string, string>> = {
  EBUSY: 'A write replaces the file, so mount its directory rather than the file itself.',
  ENOSPC: 'Free some disk space.',
  EDQUOT: 'Free some disk space.',
};

/** Returns the entries to write, or nothing to leave the file as it is. It may be run again. */
type Edit = (current: Entries) => Promise<readonly unknown[] | void>;

/** `mcp-tool.json`, which other processes and people write too. */
export class StoreFile {
  private readonly queue = pLimit(1);
  private latest?: { readonly bytes: Buffer; readonly snapshot: Entries };

  constructor(readonly path: string) {}

  /** Runs this process's operations one after another, and explains the system's errors. */
  enqueue<T>(operation: () => T | Promise<T>): Promise<T> {
    return this.queue(operation).catch((error: unknown) => {
      const code = errorCode(error);
      if (code === undefined) throw error;
      const remedy = REMEDIES[code] ?? 'Check that the server may read and write that path.';
      const message = `The store ${this.path} is unavailable: ${(error as Error).message}. ${remedy}`;
      throw new StoreUnavailableError(message, { cause: error });
    });
  }

  /** Returns the same snapshot for as long as the file holds the same bytes. */
  async read(): Promise<Entries> {
    const bytes = (await readFile(this.path).catch(ignoreMissing)) ?? Buffer.alloc(0);
    if (!this.latest?.bytes.equals(bytes)) this.latest = { bytes, snapshot: this.parse(bytes) };
    return this.latest.snapshot;
  }

  /** Runs the edit under the lock. Resolves to whether the file was written. */
  async update(edit: Edit): Promise<boolean> {
    await makeDirectory(dirname(this.path));
    return updateFile(this.path, async () => {
      const entries = await edit(await this.read());
      return entries ? formatEntries(entries) : undefined;
    }).catch((error: unknown) => {
      throw error instanceof FileBusyError ? new StoreUnavailableError(error.message) : error;
    });
  }

  private parse(bytes: Buffer): Entries {
    try {
      return classifyEntries(parseEntries(bytes), this.path, (index) => `entry ${index + 1}`);
    } catch (error) {
      if (!(error instanceof CorruptTextError)) throw error;
      throw new StoreUnavailableError(
        `${this.path} is corrupt: ${error.message}. It has been left as it is; repair it or move it away.`,
      );
    }
  }
}
