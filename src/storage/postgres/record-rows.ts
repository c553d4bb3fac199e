import type { EntityManager } from 'typeorm';
import { parseExactJson } from '../../common/exact-json';
import type { RecordKind, RecordReader } from '../store';
import { fitsColumn } from './row-entry';
import { Records } from './tables';

export type Run = <T>(query: (manager: EntityManager) => Promise<T>) => Promise<T>;

export class RecordRows implements RecordReader {
  constructor(private readonly run: Run) {}

  async record(kind: RecordKind, id: string): Promise<unknown> {
    if (!fitsColumn(id)) return undefined;
    const row = await this.run((manager) => manager.findOneBy(Records, { kind, id }));
    return row ? parseExactJson(row.value) : undefined;
  }

  async recordIds(kind: RecordKind): Promise<string[]> {
    const options = { where: { kind }, select: { id: true } };
    const rows = await this.run((manager) => manager.find(Records, options));
    return rows.map(({ id }) => id).sort();
  }

  async records(kind: RecordKind): Promise<ReadonlyMap<string, unknown>> {
    const rows = await this.run((manager) => manager.findBy(Records, { kind }));
    rows.sort((a, b) => (a.id < b.id ? -1 : 1));
    return new Map(rows.map(({ id, value }) => [id, parseExactJson(value)]));
  }
}
