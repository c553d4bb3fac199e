import { Injectable, Logger } from '@nestjs/common';
import { SecretMask } from '../../common/secret-mask';
import { SerialTask } from '../../common/serial-task';
import { within } from '../../common/within';
import { Settings } from '../../config/settings';
import { AuditRepository, newAuditEntry } from '../../storage/logs/audit.repository';
import { type CallEntry, CallLogRepository } from '../../storage/logs/call-log.repository';
import { UnstorableError } from '../../storage/store.errors';
import { MetricsService } from '../metrics/metrics.service';
import { callEntryOf, loggedArguments, withoutSecrets } from './call-entry';
import { type FinishedCall, outputRead } from './finished-call';

/** Short, as the arguments are held until then, and the server pauses for each batch. */
const BATCH_MS = 50;
const RETRY_MS = 2000;
/**
 * The most entries buffered while the store is unavailable. The oldest are then dropped, and
 * counted.
 */
const MAX_UNWRITTEN = 10_000;
const PRUNE_MS = 10_000;
const FLUSH_WAIT_MS = 2000;

/** Records calls in batches. No call waits for it, or fails with it. */
@Injectable()
export class CallLogService {
  private readonly logger = new Logger('Calls');
  private readonly writes = new SerialTask(() => this.write());
  private readonly batches = new SerialTask(() => this.prepareBatch());
  private readonly finished: FinishedCall[] = [];
  private unwritten: CallEntry[] = [];
  private mask?: SecretMask;
  private batchTimer?: NodeJS.Timeout;
  private retryTimer?: NodeJS.Timeout;
  private failing = false;
  private prunedAt = -Infinity;

  constructor(
    private readonly calls: CallLogRepository,
    private readonly auditTrail: AuditRepository,
    private readonly metrics: MetricsService,
    private readonly settings: Settings,
  ) {
    this.maskSecrets([]);
  }

  /** Replaces the values that are kept out of the log. The admin key is always among them. */
  maskSecrets(secrets: readonly (string | undefined)[]): void {
    const values = [...secrets, this.settings.access.adminKey].filter((each) => each !== undefined);
    this.mask = values.length > 0 ? new SecretMask(values) : undefined;
  }

  loggedArguments(args: unknown, unlogged?: readonly string[]): unknown {
    return loggedArguments(args, this.mask, unlogged);
  }

  withoutSecrets(args: Record<string, unknown>): Record<string, unknown> {
    return withoutSecrets(args, this.mask);
  }

  record(call: FinishedCall): void {
    this.finished.push(call);
    this.batchTimer ??= setTimeout(() => {
      void this.batches.run().then(() => (this.retryTimer ? undefined : this.writes.run()));
    }, BATCH_MS).unref();
  }

  /**
   * Audits a tool that made an admin-only change. The change is already made, so this never
   * rejects.
   */
  async audit(finished: FinishedCall, targetArgument = ''): Promise<void> {
    const { name, caller } = finished;
    const details = callEntryOf(finished, this.mask).arguments as Record<string, unknown>;
    const target = details[targetArgument];
    const entry = newAuditEntry(caller, `tool.${name}`, typeof target === 'string' ? target : '', {
      details,
    });
    await within(FLUSH_WAIT_MS, this.auditTrail.append([entry])).catch((error: Error) =>
      this.logger.error(`The audit trail lacks ${name} by ${caller.id}: ${error.message}`),
    );
  }

  /** Resolves once the calls that have ended are in the store, or the wait is over. */
  async flush(): Promise<void> {
    await this.batches.run();
    await within(FLUSH_WAIT_MS, this.writes.run());
  }

  private async prepareBatch(): Promise<void> {
    clearTimeout(this.batchTimer);
    this.batchTimer = undefined;
    const calls = this.finished.splice(0);
    await outputRead();
    for (const call of calls) {
      this.metrics.observe(call.source && call.name, call.outcome, call.durationMs);
      this.unwritten.push(callEntryOf(call, this.mask));
    }
    const excess = this.unwritten.length - MAX_UNWRITTEN;
    if (excess > 0) this.metrics.noteUnrecorded(this.unwritten.splice(0, excess).length);
  }

  private async write(): Promise<void> {
    const parts = this.unwritten.length > 0 ? [this.unwritten.splice(0)] : [];
    try {
      await this.append(parts);
      this.failing = false;
    } catch (error) {
      this.unwritten = [...parts.flat(), ...this.unwritten];
      if (!this.failing)
        this.logger.warn(
          `The call log cannot be written now, and will be retried: ${(error as Error).message}`,
        );
      this.failing = true;
      this.retryTimer ??= setTimeout(() => {
        this.retryTimer = undefined;
        void this.writes.run();
      }, RETRY_MS).unref();
    }
    await this.prune();
  }

  /**
   * Removes each part from the list once written. A rejected part is bisected to find the bad
   * entry.
   */
  private async append(parts: CallEntry[][]): Promise<void> {
    for (let part = parts[0]; part; part = parts[0]) {
      try {
        await this.calls.append(part);
      } catch (error) {
        if (!(error instanceof UnstorableError)) throw error;
        const half = Math.floor(part.length / 2);
        if (half > 0) {
          parts.splice(1, 0, part.slice(0, half), part.slice(half));
        } else {
          this.metrics.noteUnrecorded(1);
          this.logger.warn(`The call log lacks call ${part[0]?.call_id}. ${error.message}`);
        }
      }
      parts.shift();
    }
  }

  private async prune(): Promise<void> {
    if (performance.now() - this.prunedAt < PRUNE_MS) return;
    this.prunedAt = performance.now();
    const { callLogDays, callLogBytes, auditDays, auditBytes } = this.settings.activity;
    await Promise.all([
      this.calls.prune({ days: callLogDays, bytes: callLogBytes }),
      this.auditTrail.prune({ days: auditDays, bytes: auditBytes }),
    ]).catch((error: Error) => this.logger.debug(`Could not delete old entries: ${error.message}`));
  }
}
