import type { ArchivesRepository } from './archives/archives.repository';
import type { RateLimitsRepository } from './calls/rate-limits.repository';
import type { AuditRepository } from './logs/audit.repository';
import type { CallLogRepository } from './logs/call-log.repository';
import type { RecordsFactory } from './records/record.repository';
import type { Work } from './transaction';
import type { UploadsRepository } from './uploads/uploads.repository';

/**
 * The file store or PostgreSQL. Services inject it for transactions and to hear of changes. They read
 * and write through the repositories, which `StorageModule` takes from it.
 */
export abstract class Store {
  private readonly listeners: (() => unknown)[] = [];
  protected notified?: Promise<unknown>;

  /** For the start-up summary, such as `file /srv/box/config/mcp-tool.json`. Holds no secret. */
  abstract readonly description: string;
  /** Whether servers that have homes of their own may be using it too. */
  abstract readonly isRemote: boolean;
  abstract readonly uploads: UploadsRepository;
  abstract readonly archives: ArchivesRepository;
  abstract readonly callLog: CallLogRepository;
  abstract readonly audit: AuditRepository;
  abstract readonly records: RecordsFactory;
  /** Absent where each server counts calls for itself. */
  readonly rateLimits?: RateLimitsRepository;

  /** True where a copy in memory may be stale: the last poll is too old, or the process was paused. */
  get needsCatchUp(): boolean {
    return false;
  }

  /** Resolves once every server has either applied the commits so far or reports `needsCatchUp`. */
  abstract waitForReplicas(): Promise<void>;

  /** What the operator should know about this store at the start. */
  warnings(): string[] {
    return [];
  }

  /** Transactions are serialised across all processes. Resolves once the changes are durable. */
  abstract transaction<Result>(work: Work<Result>): Promise<Result>;

  abstract close(): Promise<void>;

  /** A transaction that resolves only once the listeners have dealt with the change too. */
  async transactionAndCatchUp<Result>(work: Work<Result>): Promise<Result> {
    const result = await this.transaction(work);
    const before = this.notified;
    await this.lookForChanges();
    // No notification comes while the connection that listens is down.
    if (this.notified === before) this.notifyListeners();
    await this.notified;
    return result;
  }

  /** Calls the listener, which never rejects, soon after anyone may have changed the contents. */
  onChange(listener: () => unknown): void {
    this.listeners.push(listener);
    // A change may have been announced since its owner's first read.
    if (this.notified) this.notified = Promise.all([this.notified, listener()]);
  }

  /** Resolves once the listeners have dealt with all that anyone has written. Never rejects. */
  async catchUp(): Promise<void> {
    await this.lookForChanges();
    await this.notified;
  }

  /** Calls `notifyListeners` where there are any. */
  protected abstract lookForChanges(): void | Promise<void>;

  protected notifyListeners(): void {
    this.notified = Promise.all(this.listeners.map((listener) => listener()));
  }
}
