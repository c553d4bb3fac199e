import { readdir, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ignoreMissing, makeDirectory, replaceFile, syncDirectory } from '../../common/disk';
import { parseExactJson } from '../../common/exact-json';
import {
  type RecordChange,
  type RecordKind,
  type RecordReader,
  StoreUnavailableError,
} from '../store';

const RECORD_FILE = /^([\w-]+)\.json$/;

/** Records, one file each: `data/<kind>/<id>.json`, and `data/<id>.json` for the server's own. */
export class RecordFiles implements RecordReader {
  constructor(private readonly data: string) {}

  directoryOf(kind: RecordKind): string {
    return kind === 'server' ? this.data : join(this.data, kind);
  }

  async record(kind: RecordKind, id: string): Promise<unknown> {
    if (!RECORD_FILE.test(`${id}.json`)) return undefined;
    const path = join(this.directoryOf(kind), `${id}.json`);
    try {
      const text = (await readFile(path, 'utf8').catch(ignoreMissing))?.trim();
      return text ? parseExactJson(text) : undefined;
    } catch (error) {
      // The parser's message would quote the contents.
      const reason = error instanceof Error && 'code' in error ? error.message : 'It is not JSON.';
      throw new StoreUnavailableError(
        `${path} cannot be read, and is left as it is. Repair or remove it. ${reason}`,
      );
    }
  }

  async recordIds(kind: RecordKind): Promise<string[]> {
    const names = (await readdir(this.directoryOf(kind)).catch(ignoreMissing)) ?? [];
    return names.flatMap((name) => RECORD_FILE.exec(name)?.[1] ?? []).sort();
  }

  async records(kind: RecordKind): Promise<ReadonlyMap<string, unknown>> {
    const records = new Map<string, unknown>();
    for (const id of await this.recordIds(kind)) {
      const value = await this.record(kind, id);
      if (value !== undefined) records.set(id, value);
    }
    return records;
  }

  async write({ kind, id, value }: RecordChange): Promise<void> {
    if (!RECORD_FILE.test(`${id}.json`)) throw new Error(`Not a record's id: ${id}`);
    const path = join(this.directoryOf(kind), `${id}.json`);
    await makeDirectory(dirname(path));
    if (value !== undefined) return replaceFile(path, `${JSON.stringify(value, null, 2)}\n`);
    await rm(path, { force: true });
    await syncDirectory(dirname(path));
  }
}
