import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { actorId } from '../common/caller-ids';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { MetricsService } from '../observability/metrics/metrics.service';
import { CallRefusedError } from './call';
import { type Ledger, Reservation } from './reservation';

const RETRY_SECONDS = 1;

/** Keeps the requests of all calls that wait or run within `MCP_BOX_MAX_QUEUE_SIZE`. */
@Injectable()
export class QueueSize implements Ledger {
  /** A third of the limit, so that a request of any allowed size fits beside a caller's full share. */
  readonly maxRequestBytes: number;
  private readonly byOwner = new Map<string, number>();
  private total = 0;

  constructor(
    private readonly settings: Settings,
    metrics: MetricsService,
  ) {
    this.maxRequestBytes = Math.floor(settings.limits.queueBytes / 3);
    metrics.gauge(
      'queue_bytes',
      'Size of the requests held for calls that wait or run.',
      () => this.total,
    );
  }

  get bytes(): number {
    return this.total;
  }

  /** The reservation starts empty, with one holder. A console session counts as the key that signed in. */
  reserve(caller: Caller): Reservation {
    return new Reservation(this, actorId(caller));
  }

  /**
   * A caller's quota is half of the space that other callers leave free. A caller with only one
   * request may use all the free space.
   */
  assertRoom(owner: string, held: number, wanted: number, shared: number): void {
    const { limits } = this.settings;
    const owned = this.byOwner.get(owner) ?? 0;
    const left = limits.queueBytes - (this.total - owned);
    const own = owned - held;
    if (own + wanted <= left && (own === 0 || own + shared <= left / 2)) return;
    const [status, cause] =
      own > 0
        ? [429, 'Your running and waiting calls fill your share of the queue']
        : [503, "Other callers' calls fill the queue"];
    throw new CallRefusedError(
      `${cause} (${quoteLimit(limits, 'queueBytes')}). Nothing was run; retry in ${RETRY_SECONDS} s.`,
      status,
      RETRY_SECONDS,
    );
  }

  add(owner: string, bytes: number): void {
    if (bytes === 0) return;
    const owned = (this.byOwner.get(owner) ?? 0) + bytes;
    if (owned === 0) this.byOwner.delete(owner);
    else this.byOwner.set(owner, owned);
    this.total += bytes;
  }
}
