import { readFileSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { makeDirectory, replaceFile } from '../../common/disk';
import { parseExactJson } from '../../common/exact-json';
import { sha256 } from '../../common/sha256';
import { type Entries, withDeclarations } from '../uploads/entries';
import { type Declaration, declarationKey, type UploadEntry } from '../uploads/stored-upload';

const DECLARATION_FILE = /^[\da-f]{64}\.json$/;

/** What a file holds. The checksum tells a torn or damaged file, which counts as no file. */
const declarationFile = z.object({ checksum: z.string(), declaration: z.unknown() });

/** Declarations, one file for each code. All of them can be rebuilt by importing the code again. */
export class DeclarationFiles {
  private byKey = new Map<string, Declaration>();
  /** Of each upload at the last load. A new version may be the same code with other packages. */
  private metadataByName = new Map<string, unknown>();

  constructor(readonly directory: string) {}

  async addTo(entries: Entries): Promise<Entries> {
    const declarations = await this.load(entries.uploads);
    return withDeclarations(entries, (upload) => declarations.get(declarationKey(upload)));
  }

  /** Reads only the declarations that are not yet in memory, and forgets those of other codes. */
  private async load(uploads: readonly UploadEntry[]): Promise<ReadonlyMap<string, Declaration>> {
    const loaded = new Map<string, Declaration>();
    let onDisk: ReadonlySet<string> | undefined;
    for (const upload of uploads) {
      const { name, metadata } = upload;
      const key = declarationKey(upload);
      if (!isDeepStrictEqual(this.metadataByName.get(name), metadata)) this.byKey.delete(key);
      const declaration =
        loaded.get(key) ??
        this.byKey.get(key) ??
        this.readIfListed(fileName(key), (onDisk ??= new Set(await this.list())));
      if (declaration) loaded.set(key, declaration);
    }
    this.metadataByName = new Map(uploads.map(({ name, metadata }) => [name, metadata]));
    return (this.byKey = loaded);
  }

  async save(key: string, declaration: Declaration): Promise<void> {
    await makeDirectory(this.directory);
    const text = JSON.stringify({ checksum: checksumOf(declaration), declaration });
    await replaceFile(join(this.directory, fileName(key)), text);
    this.byKey.set(key, declaration);
  }

  async keepOnly(uploads: readonly UploadEntry[]): Promise<void> {
    const kept = new Set(uploads.map(declarationKey).map(fileName));
    for (const name of await this.list()) {
      if (!kept.has(name)) await rm(join(this.directory, name), { force: true });
    }
    await this.load(uploads);
  }

  private async list(): Promise<string[]> {
    const names = await readdir(this.directory).catch(() => []);
    return names.filter((name) => DECLARATION_FILE.test(name));
  }

  // Synchronous, as a small file costs several times more through the thread pool.
  private readIfListed(name: string, onDisk: ReadonlySet<string>): Declaration | undefined {
    if (!onDisk.has(name)) return undefined;
    try {
      const text = readFileSync(join(this.directory, name), 'utf8');
      const { checksum, declaration } = declarationFile.parse(parseExactJson(text));
      return checksum === checksumOf(declaration) ? (declaration as Declaration) : undefined;
    } catch {
      return undefined;
    }
  }
}

function fileName(key: string): string {
  return `${sha256(key)}.json`;
}

function checksumOf(declaration: unknown): string {
  return sha256(JSON.stringify(declaration));
}
