import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { z } from 'zod';
import {
  ignoreMissing,
  makeDirectory,
  removeAbandonedDrafts,
  replaceFile,
  syncDirectory,
} from '../../common/disk';
import { parseVerbatimJson } from '../../common/exact-json';
import { SERVER_KIND } from '../records/record-kinds';
import { RecordRepository } from '../records/record.repository';
import { StoreUnavailableError } from '../store.errors';
import type { RecordChange } from '../transaction';

const RECORD_FILE = /^([\w-]+)\.json$/;

/** A record is the file `data/<kind>/<id>.json`, or `data/<id>.json` if it is the server's own. */
export function recordDirectory(data: string, kind: string): string {
  return kind === SERVER_KIND ? data : join(data, kind);
}

export async function writeRecord(data: string, { kind, id, value }: RecordChange): Promise<void> {
  if (!RECORD_FILE.test(`${id}.json`)) throw new Error(`Not a record's id: ${id}`);
  const directory = recordDirectory(data, kind);
  const path = join(directory, `${id}.json`);
  await makeDirectory(directory);
  if (value !== undefined) return replaceFile(path, `${JSON.stringify(value, null, 2)}\n`);
  await rm(path, { force: true });
  await syncDirectory(directory);
}

export class FileRecordRepository<Value> extends RecordRepository<Value> {
  private readonly directory: string;

  constructor(data: string, kind: string, schema: z.ZodType<Value>) {
    super(kind, schema);
    this.directory = recordDirectory(data, kind);
  }

  async ids(): Promise<string[]> {
    const names = (await readdir(this.directory).catch(ignoreMissing)) ?? [];
    return names.flatMap((name) => RECORD_FILE.exec(name)?.[1] ?? []).sort();
  }

  override deleteDrafts(): Promise<void> {
    return removeAbandonedDrafts(this.directory, -Infinity);
  }

  protected async read(id: string): Promise<unknown> {
    if (!RECORD_FILE.test(`${id}.json`)) return undefined;
    const path = join(this.directory, `${id}.json`);
    try {
      const text = (await readFile(path, 'utf8').catch(ignoreMissing))?.trim();
      return text ? parseVerbatimJson(text) : undefined;
    } catch (error) {
      // The parser's message would quote the contents.
      const reason = error instanceof Error && 'code' in error ? error.message : 'It is not JSON.';
      throw new StoreUnavailableError(
        `${path} cannot be read, and is left as it is. Repair or remove it. ${reason}`,
      );
    }
  }

  protected async readAll(): Promise<[string, unknown][]> {
    const records: [string, unknown][] = [];
    for (const id of await this.ids()) records.push([id, await this.read(id)]);
    return records;
  }
}
