import type { EntityManager } from 'typeorm';
import type { z } from 'zod';
import { parseVerbatimJson } from '../../common/exact-json';
import { UNWATCHED_KINDS } from '../records/record-kinds';
import { RecordRepository } from '../records/record.repository';
import type { RecordChange, Transaction } from '../transaction';
import type { Database } from './database';
import { RecordEntity, StateEntity } from './entities';
import { fitsColumn } from './row-entry';

function entityOf(kind: string): typeof RecordEntity {
  return UNWATCHED_KINDS.includes(kind) ? StateEntity : RecordEntity;
}

export async function writeRecord(manager: EntityManager, change: RecordChange): Promise<void> {
  const { kind, id, value } = change;
  const records = manager.getRepository(entityOf(kind));
  if (value === undefined) await records.delete({ kind, id });
  else await records.upsert({ kind, id, value: JSON.stringify(value) }, ['kind', 'id']);
}

export class PostgresRecordRepository<Value> extends RecordRepository<Value> {
  constructor(
    private readonly database: Database,
    kind: string,
    schema: z.ZodType<Value>,
  ) {
    super(kind, schema);
  }

  async ids(tx?: Transaction): Promise<string[]> {
    const options = { where: { kind: this.kind }, select: { kind: true, id: true } };
    const rows = await this.database.read(
      (manager) => manager.find(entityOf(this.kind), options),
      tx,
    );
    return rows.map(({ id }) => id).sort();
  }

  protected async read(id: string, tx?: Transaction): Promise<unknown> {
    if (!fitsColumn(id)) return undefined;
    const where = { kind: this.kind, id };
    const row = await this.database.read(
      (manager) => manager.findOneBy(entityOf(this.kind), where),
      tx,
    );
    return row ? parseVerbatimJson(row.value) : undefined;
  }

  protected async readAll(tx?: Transaction): Promise<[string, unknown][]> {
    const { kind } = this;
    const rows = await this.database.read(
      (manager) => manager.findBy(entityOf(this.kind), { kind }),
      tx,
    );
    rows.sort((a, b) => (a.id < b.id ? -1 : 1));
    return rows.map(({ id, value }) => [id, parseVerbatimJson(value)]);
  }
}
