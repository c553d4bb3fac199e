import { setTimeout as sleep } from 'node:timers/promises';
import type { EntityManager } from 'typeorm';
import { errorCode } from '../../common/disk';
import { within } from '../../common/within';
import type { Settings } from '../../config/settings';
import type { AuditEntry } from '../logs/audit.repository';
import type { CallLogRepository } from '../logs/call-log.repository';
import type { RecordsFactory } from '../records/record.repository';
import { Store } from '../store';
import type { Work } from '../transaction';
import { ChangeFeed } from './change-feed';
import { connect, WRITE_LOCK } from './connection';
import { Connector } from './connector';
import { Database, PostgresTransaction, WorkFailure } from './database';
import { holdsAnyText, UTF8_REMEDY } from './encoding';
import { PostgresArchivesRepository } from './postgres-archives.repository';
import { PostgresLogRepository } from './postgres-log.repository';
import { PostgresRateLimitsRepository } from './postgres-rate-limits.repository';
import { PostgresRecordRepository, writeRecord } from './postgres-record.repository';
import { PostgresUploadsRepository } from './postgres-uploads.repository';

const UNIQUE_VIOLATION = '23505';
const CLOSE_WAIT_MS = 2000;
/**
 * How long a polling server trusts its cached keys after a poll began, and so how long a revocation
 * waits. It is longer than the poll interval, so that requests need no query of their own.
 */
const LEASE_MS = 300;
const PAUSE_CHECK_MS = 100;
const CATCH_UP_WAIT_MS = 2000;

/**
 * A commit is on disk before it is acknowledged, whatever the server's default. A replica that
 * freezes while it holds the lock is cut off, so that the others can go on.
 */
const BEGIN_WRITE = `SELECT
  set_config('lock_timeout', '20s', true),
  set_config('idle_in_transaction_session_timeout', '15s', true),
  set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true);
SELECT pg_advisory_xact_lock(${WRITE_LOCK})`;

/** Keeps uploads in `agents_mcp_box`, and all else in tables beside it. */
export class PostgresStore extends Store {
  readonly description: string;
  readonly isRemote = true;
  readonly records: RecordsFactory;
  readonly uploads: PostgresUploadsRepository;
  readonly archives: PostgresArchivesRepository;
  readonly callLog: CallLogRepository;
  readonly audit: PostgresLogRepository<AuditEntry>;
  override readonly rateLimits: PostgresRateLimitsRepository;
  private readonly feed: ChangeFeed;
  private leaseEndsAt = -Infinity;
  private pauseChecks?: NodeJS.Timeout;
  /** By the wall clock, which also runs while the machine is suspended. */
  private lastAwakeAt = Date.now();
  private catchUpsAfterPause = 0;

  static async open(settings: Settings['storage']): Promise<PostgresStore> {
    const connector = new Connector(settings);
    const source = await connect(connector, settings.waitSeconds);
    const [{ server_encoding }] =
      await source.query<[{ server_encoding: string }]>('SHOW server_encoding');
    const database = new Database(source, connector.description, server_encoding);
    const store = new PostgresStore(database, connector);
    await store.feed.start();
    store.lastAwakeAt = Date.now();
    store.pauseChecks = setInterval(() => store.catchUpIfPaused(), PAUSE_CHECK_MS).unref();
    return store;
  }

  private constructor(
    private readonly database: Database,
    connector: Connector,
  ) {
    super();
    this.description = database.description;
    this.records = (kind, schema) => new PostgresRecordRepository(database, kind, schema);
    this.uploads = new PostgresUploadsRepository(database, this.records);
    this.archives = new PostgresArchivesRepository(database);
    this.callLog = new PostgresLogRepository(database, 'calls');
    this.audit = new PostgresLogRepository(database, 'audit');
    this.rateLimits = new PostgresRateLimitsRepository(database);
    this.feed = new ChangeFeed(connector, database.source, {
      changed: () => this.notifyListeners(),
      polled: (startedAt) => void this.renewLease(startedAt),
      reconnected: () => this.uploads.clearCache(),
    });
  }

  override get needsCatchUp(): boolean {
    this.catchUpIfPaused();
    if (this.catchUpsAfterPause > 0) return true;
    return this.feed.polls && performance.now() >= this.leaseEndsAt;
  }

  /** Whether or not this server polls, another may. */
  async waitForReplicas(): Promise<void> {
    await sleep(LEASE_MS);
  }

  override warnings(): string[] {
    const { encoding } = this.database;
    const warnings = [];
    if (!holdsAnyText(encoding)) {
      warnings.push(
        `The database's encoding is ${encoding}, so uploads and other changes with characters outside it are refused. ${UTF8_REMEDY}`,
      );
    }
    if (this.feed.polls) {
      warnings.push(
        'Notifications from PostgreSQL do not arrive, as behind PgBouncer in transaction mode. ' +
          'The server polls for changes instead.',
      );
    }
    return warnings;
  }

  transaction<Result>(work: Work<Result>): Promise<Result> {
    return this.database.write((pool) => {
      const attempt = (): Promise<Result> => pool.transaction((manager) => this.run(work, manager));
      return attempt().catch((error: unknown) => {
        // A plain INSERT, which takes no lock, has just used the id. Retry, so that the work sees
        // that row.
        if (errorCode(error) !== UNIQUE_VIOLATION) throw error;
        return attempt();
      });
    });
  }

  async close(): Promise<void> {
    const { source } = this.database;
    clearInterval(this.pauseChecks);
    this.feed.close();
    if (source.isInitialized) await within(CLOSE_WAIT_MS, source.destroy());
  }

  protected lookForChanges(): Promise<void> {
    return this.feed.catchUp();
  }

  /** A process that was frozen may read a request before the notifications that came ahead of it. */
  private catchUpIfPaused(): void {
    const wasPaused = Date.now() - this.lastAwakeAt >= LEASE_MS;
    this.lastAwakeAt = Date.now();
    if (!wasPaused) return;
    this.catchUpsAfterPause++;
    void within(CATCH_UP_WAIT_MS, this.catchUp()).then(() => this.catchUpsAfterPause--);
  }

  private async renewLease(polledAt: number): Promise<void> {
    await this.notified;
    this.leaseEndsAt = Math.max(this.leaseEndsAt, polledAt + LEASE_MS);
  }

  private async run<Result>(work: Work<Result>, manager: EntityManager): Promise<Result> {
    await manager.query(BEGIN_WRITE);
    const tx = new PostgresTransaction(await this.uploads.load(manager), manager);
    let result: Result;
    try {
      result = await work(tx);
    } catch (cause) {
      throw new WorkFailure('The transaction threw', { cause });
    }
    for (const record of tx.records) await writeRecord(manager, record);
    await this.uploads.commit(tx);
    await this.audit.insert(manager, tx.events);
    return result;
  }
}
