import type { z } from 'zod';
import type { Transaction } from '../transaction';

export type RecordsFactory = <T>(kind: string, schema: z.ZodType<T>) => RecordRepository<T>;

/** JSON values of one kind, by id. A value that does not fit the schema is kept, but never returned. */
export abstract class RecordRepository<Value> {
  constructor(
    protected readonly kind: string,
    private readonly schema: z.ZodType<Value>,
  ) {}

  /** Sorted. Includes those of values that do not fit the schema. */
  abstract ids(tx?: Transaction): Promise<string[]>;

  async find(id: string, tx?: Transaction): Promise<Value | undefined> {
    return this.parse(await this.read(id, tx));
  }

  /** By id, in that order. */
  async all(tx?: Transaction): Promise<Map<string, Value>> {
    const values = new Map<string, Value>();
    for (const [id, json] of await this.readAll(tx)) {
      const value = this.parse(json);
      if (value !== undefined) values.set(id, value);
    }
    return values;
  }

  save(id: string, value: Value, tx: Transaction): void {
    tx.records.push({ kind: this.kind, id, value });
  }

  delete(id: string, tx: Transaction): void {
    tx.records.push({ kind: this.kind, id });
  }

  /** Deletes what killed writers have left of earlier values. Call it within a transaction. */
  deleteDrafts(): Promise<void> {
    return Promise.resolve();
  }

  protected abstract read(id: string, tx?: Transaction): Promise<unknown>;
  protected abstract readAll(tx?: Transaction): Promise<[id: string, json: unknown][]>;

  private parse(json: unknown): Value | undefined {
    return json === undefined ? undefined : this.schema.safeParse(json).data;
  }
}
