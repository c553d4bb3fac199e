import type { DataSource, EntityManager } from 'typeorm';
import { errorCode } from '../../common/disk';
import { within } from '../../common/within';
import type { Settings } from '../../config/settings';
import {
  type Declaration,
  type Edit,
  Store,
  type StoreContents,
  StoreUnavailableError,
} from '../store';
import { ChangeFeed } from './change-feed';
import { connect } from './connection';
import { Connector } from './connector';
import { holdsAnyText, UTF8_REMEDY } from './encoding';
import { failedWrite, unavailable } from './failures';
import { WRITE_LOCK } from './migrate';
import { PostgresJournal } from './postgres.journal';
import { RecordRows, type Run } from './record-rows';
import { RowCache } from './row-cache';
import { writeChanges, writeDeclaration } from './write-changes';

const UNIQUE_VIOLATION = '23505';
const CLOSE_WAIT_MS = 2000;

/**
 * A commit is on disk before it is acknowledged, whatever the server's default. A replica that
 * freezes while it holds the lock is cut off, so that the others can go on.
 */
const BEGIN_WRITE = `SELECT
  set_config('lock_timeout', '20s', true),
  set_config('idle_in_transaction_session_timeout', '15s', true),
  set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true);
SELECT pg_advisory_xact_lock(${WRITE_LOCK})`;

/** Carries what an edit threw past the handling of the database's own errors. */
class EditFailure extends Error {}

/** Keeps uploads in `agents_mcp_box`, and all else in tables beside it. */
export class PostgresStore extends Store {
  readonly description: string;
  readonly isRemote = true;
  private readonly run: Run = (query) => this.explained(() => query(this.source.manager));
  readonly reader = new RecordRows(this.run);
  readonly journals: Store['journals'];
  private readonly feed: ChangeFeed;
  private cache = new RowCache();

  static async open(settings: Settings['storage']): Promise<PostgresStore> {
    const connector = new Connector(settings);
    const source = await connect(connector, settings.waitSeconds);
    const [{ server_encoding }] =
      await source.query<[{ server_encoding: string }]>('SHOW server_encoding');
    const store = new PostgresStore(source, connector, server_encoding);
    await store.feed.start();
    return store;
  }

  private constructor(
    private readonly source: DataSource,
    connector: Connector,
    private readonly encoding: string,
  ) {
    super();
    this.description = connector.description;
    const write: Run = (query) => this.explained(() => query(source.manager), failedWrite);
    this.journals = {
      calls: new PostgresJournal('calls', write, encoding),
      audit: new PostgresJournal('audit', write, encoding),
    };
    this.feed = new ChangeFeed(connector, source, {
      changed: () => this.announce(),
      reconnected: () => (this.cache = new RowCache()),
    });
  }

  override get needsCatchUp(): boolean {
    return this.feed.polls;
  }

  override warnings(): string[] {
    const warnings = [];
    if (!holdsAnyText(this.encoding)) {
      warnings.push(
        `The database's encoding is ${this.encoding}, so uploads and other changes with characters outside it are refused. ${UTF8_REMEDY}`,
      );
    }
    if (this.feed.polls) {
      warnings.push(
        'Notifications from PostgreSQL do not arrive, as behind PgBouncer in transaction mode. ' +
          'The server polls for changes instead, and asks the database before it accepts an issued key.',
      );
    }
    return warnings;
  }

  read(): Promise<StoreContents> {
    return this.explained(() =>
      this.source.transaction('REPEATABLE READ', (manager) => this.cache.read(manager)),
    );
  }

  update(edit: Edit): Promise<boolean> {
    const attempt = (): Promise<boolean> =>
      this.source.transaction((manager) => this.apply(edit, manager));
    return this.explained(
      () =>
        attempt().catch((error: unknown) => {
          // A plain INSERT takes no lock, and has just taken the id. The edit must see that row.
          if (errorCode(error) !== UNIQUE_VIOLATION) throw error;
          return attempt();
        }),
      failedWrite,
    );
  }

  saveDeclaration(key: string, declaration: Declaration): Promise<void> {
    return this.explained(
      () => writeDeclaration(this.source.manager, key, declaration),
      failedWrite,
    );
  }

  async close(): Promise<void> {
    this.feed.close();
    if (this.source.isInitialized) await within(CLOSE_WAIT_MS, this.source.destroy());
  }

  protected lookForChanges(): Promise<void> {
    return this.feed.catchUp();
  }

  private async apply(edit: Edit, manager: EntityManager): Promise<boolean> {
    await manager.query(BEGIN_WRITE);
    const current = await this.cache.read(manager);
    const reader = new RecordRows((query) => this.explained(() => query(manager)));
    const changes = await Promise.resolve()
      .then(() => edit(current, reader))
      .catch((cause: unknown) => Promise.reject(new EditFailure('The edit threw', { cause })));
    if (changes) await writeChanges(manager, current, changes);
    if (changes?.event) {
      const audit = new PostgresJournal('audit', (query) => query(manager), this.encoding);
      await audit.append([changes.event]);
    }
    return changes !== undefined;
  }

  private async explained<T>(
    operation: () => Promise<T>,
    explain: typeof failedWrite = unavailable,
  ): Promise<T> {
    try {
      return await operation();
    } catch (error) {
      if (error instanceof EditFailure) throw error.cause;
      throw error instanceof StoreUnavailableError ? error : explain(this.description, error);
    }
  }
}
