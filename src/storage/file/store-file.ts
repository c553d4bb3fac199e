import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ignoreMissing, makeDirectory } from '../../common/disk';
import { FileBusyError, updateFile } from '../../common/write-lock';
import { sortEntries } from '../entries';
import { type StoreContents as Snapshot, StoreUnavailableError } from '../store';
import { CorruptTextError, formatEntries, parseEntries } from './store-text';

/** Returns the entries to write, or undefined to leave the file as it is. It may be run again. */
type Edit = (current: Snapshot) => Promise<readonly unknown[] | undefined>;

/** `mcp-tool.json`, which other processes and people write too. */
export class StoreFile {
  private latest?: { readonly bytes: Buffer; readonly snapshot: Snapshot };

  constructor(readonly path: string) {}

  /** Returns the same snapshot for as long as the file holds the same bytes. */
  async read(): Promise<Snapshot> {
    const bytes = (await readFile(this.path).catch(ignoreMissing)) ?? Buffer.alloc(0);
    if (!this.latest?.bytes.equals(bytes)) this.latest = { bytes, snapshot: this.parse(bytes) };
    return this.latest.snapshot;
  }

  /** Runs the edit under the lock. Resolves to whether the file was written. */
  async update(edit: Edit): Promise<boolean> {
    await makeDirectory(dirname(this.path));
    return updateFile(this.path, async () => {
      const entries = await edit(await this.read());
      return entries && formatEntries(entries);
    }).catch((error: unknown) => {
      throw error instanceof FileBusyError ? new StoreUnavailableError(error.message) : error;
    });
  }

  private parse(bytes: Buffer): Snapshot {
    try {
      const entries = parseEntries(bytes);
      return sortEntries(entries, { container: this.path, label: (index) => `entry ${index + 1}` });
    } catch (error) {
      if (!(error instanceof CorruptTextError)) throw error;
      throw new StoreUnavailableError(
        `${this.path} is corrupt: ${error.message}. It has been left as it is; repair it or move it away.`,
      );
    }
  }
}
