import { readFileSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { makeDirectory, replaceFile } from '../../common/disk';
import { parseExactJson } from '../../common/exact-json';
import { sha256 } from '../../common/sha256';
import type { RecordsFactory } from '../records/record.repository';
import type { Entries } from '../uploads/entries';
import { type Declaration, declarationKey } from '../uploads/stored-upload';
import { UploadsRepository } from '../uploads/uploads.repository';
import type { StoreFile } from './store-file';

const DECLARATION_FILE = /^[\da-f]{64}\.json$/;

/** Entries are in the store file. Each declaration has a file, which importing the code again rebuilds. */
export class FileUploadsRepository extends UploadsRepository {
  private declarations = new Map<string, Declaration>();
  /** Of each upload at the last read. A new version may be the same code with other packages. */
  private metadata = new Map<string, unknown>();

  constructor(
    private readonly file: StoreFile,
    readonly directory: string,
    records: RecordsFactory,
  ) {
    super(records);
  }

  saveDeclaration(key: string, declaration: Declaration): Promise<void> {
    return this.file.enqueue(() => this.writeDeclaration(key, declaration));
  }

  async writeDeclaration(key: string, declaration: Declaration): Promise<void> {
    await makeDirectory(this.directory);
    const text = JSON.stringify({ checksum: sha256(JSON.stringify(declaration)), declaration });
    await replaceFile(join(this.directory, fileName(key)), text);
    this.declarations.set(key, declaration);
  }

  /** Reads only the declarations that are not yet in memory, and forgets those of other codes. */
  withDeclarations(entries: Entries): Entries {
    const loaded = new Map<string, Declaration>();
    const uploads = entries.uploads.map((upload) => {
      const key = declarationKey(upload);
      const isSame = isDeepStrictEqual(this.metadata.get(upload.name), upload.metadata);
      const cached = isSame ? this.declarations.get(key) : undefined;
      const declaration = loaded.get(key) ?? cached ?? this.readDeclaration(key);
      if (declaration) loaded.set(key, declaration);
      return { ...upload, declaration };
    });
    this.metadata = new Map(uploads.map(({ name, metadata }) => [name, metadata]));
    this.declarations = loaded;
    return { ...entries, uploads };
  }

  async dropUnusedDeclarations(entries: Entries): Promise<void> {
    const used = new Set(entries.uploads.map(declarationKey).map(fileName));
    for (const name of await readdir(this.directory).catch(() => [])) {
      if (!DECLARATION_FILE.test(name) || used.has(name)) continue;
      await rm(join(this.directory, name), { force: true });
    }
    this.withDeclarations(entries);
  }

  protected readEntries(): Promise<Entries> {
    return this.file.enqueue(async () => this.withDeclarations(await this.file.read()));
  }

  /** The checksum shows a torn or damaged file, which counts as no file. */
  private readDeclaration(key: string): Declaration | undefined {
    try {
      const text = readFileSync(join(this.directory, fileName(key)), 'utf8');
      const file = parseExactJson(text) as { checksum: string; declaration: Declaration };
      const isWhole = file.checksum === sha256(JSON.stringify(file.declaration));
      return isWhole ? file.declaration : undefined;
    } catch {
      return undefined;
    }
  }
}

function fileName(key: string): string {
  return `${sha256(key)}.json`;
}
