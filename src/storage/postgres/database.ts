import type { DataSource, EntityManager } from 'typeorm';
import { StoreUnavailableError } from '../store.errors';
import { Transaction } from '../transaction';
import type { Entries } from '../uploads/entries';
import { failedWrite, unavailable } from './failures';

export interface RowEntries extends Entries {
  /** In the order of `entries`. */
  readonly rowIds: readonly string[];
}

export class PostgresTransaction extends Transaction {
  constructor(
    override readonly current: RowEntries,
    readonly manager: EntityManager,
  ) {
    super(current);
  }
}

type Query<Result> = (manager: EntityManager) => Promise<Result>;

/** Runs the repositories' queries, and turns the driver's errors into the store's. */
export class Database {
  constructor(
    readonly source: DataSource,
    readonly description: string,
    readonly encoding: string,
  ) {}

  read<Result>(query: Query<Result>, tx?: Transaction): Promise<Result> {
    const { manager } = tx instanceof PostgresTransaction ? tx : this.source;
    return query(manager).catch((error: unknown) => this.fail(error, unavailable));
  }

  write<Result>(query: Query<Result>): Promise<Result> {
    return query(this.source.manager).catch((error: unknown) => this.fail(error, failedWrite));
  }

  private fail(error: unknown, explain: typeof failedWrite): never {
    if (error instanceof WorkFailure) throw error.cause;
    throw error instanceof StoreUnavailableError ? error : explain(this.description, error);
  }
}

/** Wraps an error thrown by a transaction's callback, so that it is not treated as a database error. */
export class WorkFailure extends Error {}
