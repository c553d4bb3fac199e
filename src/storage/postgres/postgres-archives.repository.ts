import { LessThan } from 'typeorm';
import { sha256 } from '../../common/sha256';
import {
  ARCHIVE_HASH,
  type ArchiveInfo,
  ArchivesRepository,
} from '../archives/archives.repository';
import type { Database } from './database';
import { ArchiveEntity } from './entities';

export class PostgresArchivesRepository extends ArchivesRepository {
  constructor(private readonly database: Database) {
    super();
  }

  async save(bytes: Buffer): Promise<string> {
    const hash = sha256(bytes);
    const saved_at = new Date();
    await this.database.write(async (manager) => {
      const { affected } = await manager.update(ArchiveEntity, { hash }, { saved_at });
      if (!affected) await manager.upsert(ArchiveEntity, { hash, saved_at, bytes }, ['hash']);
    });
    return hash;
  }

  async read(hash: string): Promise<Buffer | undefined> {
    if (!ARCHIVE_HASH.test(hash)) return undefined;
    return (await this.database.read((manager) => manager.findOneBy(ArchiveEntity, { hash })))
      ?.bytes;
  }

  async list(): Promise<ArchiveInfo[]> {
    const select = { hash: true, saved_at: true };
    const rows = await this.database.read((manager) => manager.find(ArchiveEntity, { select }));
    return rows.map(({ hash, saved_at }) => ({ hash, savedAt: saved_at }));
  }

  async delete(hash: string, savedBefore: Date): Promise<void> {
    const where = { hash, saved_at: LessThan(savedBefore) };
    await this.database.write((manager) => manager.delete(ArchiveEntity, where));
  }
}
