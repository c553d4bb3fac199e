import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { MINUTE_MS } from '../common/durations';
import { SerialTask } from '../common/serial-task';
import { within } from '../common/within';
import type { RateAnswer, RateBucket, RateRequest } from '../storage/calls/rate-limits.repository';
import { Store } from '../storage/store';

const QUERY_WAIT_MS = 2000;
const PROBE_INTERVAL_MS = 1000;
const PRUNE_INTERVAL_MS = 10 * MINUTE_MS;

interface WaitingCall {
  readonly callerId: string;
  readonly callsPerMinute: number;
  readonly resolve: (retrySeconds: number) => void;
}

/**
 * Holds each caller to its calls a minute. On PostgreSQL the replicas share the count, and each keeps
 * the last one that it saw. That copy refuses a flood with no query, and takes over during an outage.
 *
 * rate-limiter-flexible is not used: it names its prepared statements, which PgBouncer may not support,
 * and its fixed windows, on each replica's own clock, let twice the limit through at their edges.
 */
@Injectable()
export class RateLimiter {
  private readonly logger = new Logger('Keys');
  private readonly buckets = new Map<string, RateBucket & { readonly at: number }>();
  private readonly waiting: WaitingCall[] = [];
  /** Calls that arrive during a query share the next, so counting takes one connection at most. */
  private readonly queries = new SerialTask(() => this.countWaiting());
  /** Present while the database does not answer. */
  private outage?: { nextProbeAt: number };
  private nextPruneAt = 0;

  constructor(private readonly store: Store) {}

  /** Counts a call and returns 0, or returns the seconds until the next may start. Never rejects. */
  take({ id: callerId, callsPerMinute }: Caller): number | Promise<number> {
    if (callsPerMinute === undefined) return 0;
    this.pruneIfDue();
    this.probeIfDue();
    if (!this.store.rateLimits || this.outage) return this.takeLocally(callerId, callsPerMinute);
    // Other replicas can only have added to the count.
    const retrySeconds = secondsUntilRoom(this.bucketOf(callerId), callsPerMinute);
    if (retrySeconds > 0) return retrySeconds;
    return new Promise((resolve) => {
      this.waiting.push({ callerId, callsPerMinute, resolve });
      void this.queries.run();
    });
  }

  private bucketOf(callerId: string): RateBucket {
    const { used = 0, rate = 0, at = 0 } = this.buckets.get(callerId) ?? {};
    return { used: Math.max(0, used - ((performance.now() - at) / MINUTE_MS) * rate), rate };
  }

  private takeLocally(callerId: string, rate: number): number {
    const bucket = this.bucketOf(callerId);
    const retrySeconds = secondsUntilRoom(bucket, rate);
    if (retrySeconds === 0) this.remember(callerId, { used: bucket.used + 1, rate });
    return retrySeconds;
  }

  private remember(callerId: string, { used, rate }: RateBucket): void {
    this.buckets.set(callerId, { used, rate, at: performance.now() });
  }

  private async countWaiting(): Promise<void> {
    const batch = this.nextBatch();
    if (batch.size === 0) return;
    const requests = [...batch].map(([callerId, calls]) => ({
      callerId,
      callsPerMinute: calls[0].callsPerMinute,
      calls: calls.length,
    }));
    const answers = this.outage ? undefined : await this.query(requests);
    for (const [callerId, calls] of batch) {
      const answer = answers?.get(callerId);
      if (answer) this.remember(callerId, answer);
      calls.forEach(({ callsPerMinute, resolve }, index) => {
        if (!answer) resolve(this.takeLocally(callerId, callsPerMinute));
        else if (index < answer.allowed) resolve(0);
        else resolve(Math.max(1, secondsUntilRoom(answer, callsPerMinute)));
      });
    }
  }

  /** By caller. A query takes one limit for each, so a call with another limit waits for the next. */
  private nextBatch(): Map<string, [WaitingCall, ...WaitingCall[]]> {
    const batch = new Map<string, [WaitingCall, ...WaitingCall[]]>();
    for (const call of this.waiting.splice(0)) {
      const calls = batch.get(call.callerId);
      if (!calls) batch.set(call.callerId, [call]);
      else if (calls[0].callsPerMinute === call.callsPerMinute) calls.push(call);
      else this.waiting.push(call);
    }
    if (this.waiting.length > 0) void this.queries.run();
    return batch;
  }

  /** Resolves to nothing where the database fails or is too slow, which begins an outage. */
  private async query(requests: RateRequest[]): Promise<Map<string, RateAnswer> | undefined> {
    let reason = `The database did not answer within ${QUERY_WAIT_MS / 1000} s.`;
    const taken = this.store.rateLimits?.take(requests).catch((error: Error) => {
      reason = error.message;
      return undefined;
    });
    const answers = taken && (await within(QUERY_WAIT_MS, taken));
    if (answers) return answers;
    this.logger.warn(`Rate limits are counted on this replica alone for now. ${reason}`);
    this.outage = { nextProbeAt: performance.now() + PROBE_INTERVAL_MS };
    return undefined;
  }

  /** In the background, so that no call waits for a database that is known to be down. */
  private probeIfDue(): void {
    const { outage } = this;
    if (!outage || performance.now() < outage.nextProbeAt) return;
    outage.nextProbeAt = Infinity;
    this.store.rateLimits?.take([]).then(
      () => {
        this.outage = undefined;
        this.logger.log('Rate limits are counted across replicas again');
      },
      () => (outage.nextProbeAt = performance.now() + PROBE_INTERVAL_MS),
    );
  }

  private pruneIfDue(): void {
    if (this.outage || performance.now() < this.nextPruneAt) return;
    this.nextPruneAt = performance.now() + PRUNE_INTERVAL_MS;
    for (const id of this.buckets.keys()) if (this.bucketOf(id).used === 0) this.buckets.delete(id);
    // The next `take` reports a database that is down.
    this.store.rateLimits?.deleteDrained().catch(() => undefined);
  }
}

function secondsUntilRoom({ used, rate }: RateBucket, callsPerMinute: number): number {
  const excess = used + 1 - callsPerMinute;
  if (excess <= 0) return 0;
  // Whole milliseconds first, or a rounding error would add a second.
  return Math.max(1, Math.ceil(Math.round((excess / rate) * MINUTE_MS) / 1000));
}
