import type { EntityManager, Repository } from 'typeorm';
import type { z } from 'zod';
import { parseExactJson } from '../../common/exact-json';
import { RecordRepository } from '../records/record.repository';
import type { RecordChange, Transaction } from '../transaction';
import type { Database } from './database';
import { RecordEntity } from './entities';
import { fitsColumn } from './row-entry';

export async function writeRecord(
  manager: EntityManager,
  { kind, id, value }: RecordChange,
): Promise<void> {
  const records = manager.getRepository(RecordEntity);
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
    const rows = await this.query(tx, (records) => records.find(options));
    return rows.map(({ id }) => id).sort();
  }

  protected async read(id: string, tx?: Transaction): Promise<unknown> {
    if (!fitsColumn(id)) return undefined;
    const row = await this.query(tx, (records) => records.findOneBy({ kind: this.kind, id }));
    return row ? parseExactJson(row.value) : undefined;
  }

  protected async readAll(tx?: Transaction): Promise<[string, unknown][]> {
    const rows = await this.query(tx, (records) => records.findBy({ kind: this.kind }));
    rows.sort((a, b) => (a.id < b.id ? -1 : 1));
    return rows.map(({ id, value }) => [id, parseExactJson(value)]);
  }

  private query<Result>(
    tx: Transaction | undefined,
    use: (records: Repository<RecordEntity>) => Promise<Result>,
  ): Promise<Result> {
    return this.database.read((manager) => use(manager.getRepository(RecordEntity)), tx);
  }
}
