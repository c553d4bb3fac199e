import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { ignoreMissing, makeDirectory, replaceFile } from '../../common/disk';
import { sha256 } from '../../common/sha256';
import {
  ARCHIVE_HASH,
  type ArchiveInfo,
  ArchivesRepository,
} from '../archives/archives.repository';

const EXTENSION = '.tar.gz';

/** An archive is the file `data/projects/<hash>.tar.gz`. */
export class FileArchivesRepository extends ArchivesRepository {
  constructor(readonly directory: string) {
    super();
  }

  async save(bytes: Buffer): Promise<string> {
    const hash = sha256(bytes);
    await makeDirectory(this.directory);
    await replaceFile(this.pathOf(hash), bytes);
    return hash;
  }

  /** A damaged file counts as no file, and is repaired when the project is added again. */
  async read(hash: string): Promise<Buffer | undefined> {
    if (!ARCHIVE_HASH.test(hash)) return undefined;
    const bytes = await readFile(this.pathOf(hash)).catch(ignoreMissing);
    return bytes && sha256(bytes) === hash ? bytes : undefined;
  }

  async list(): Promise<ArchiveInfo[]> {
    const names = (await readdir(this.directory).catch(ignoreMissing)) ?? [];
    const found = [];
    for (const hash of names.map((name) => name.replace(EXTENSION, ''))) {
      const savedAt = ARCHIVE_HASH.test(hash) && (await this.savedAt(hash));
      if (savedAt) found.push({ hash, savedAt });
    }
    return found;
  }

  async delete(hash: string, savedBefore: Date): Promise<void> {
    const savedAt = await this.savedAt(hash);
    if (savedAt && savedAt < savedBefore) await rm(this.pathOf(hash), { force: true });
  }

  private async savedAt(hash: string): Promise<Date | undefined> {
    return (await stat(this.pathOf(hash)).catch(ignoreMissing))?.mtime;
  }

  private pathOf(hash: string): string {
    return join(this.directory, hash + EXTENSION);
  }
}
