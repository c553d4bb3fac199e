import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { MINUTE_MS } from '../common/durations';

/** A token bucket for each key, which holds a minute's calls. */
@Injectable()
export class RateLimiter {
  private readonly buckets = new Map<string, { calls: number; at: number; size: number }>();

  /** Counts a call and returns 0, or returns the seconds until the next may start. */
  take({ id, callsPerMinute }: Caller, now = performance.now()): number {
    if (callsPerMinute === undefined) return 0;
    const bucket = this.buckets.get(id) ?? { calls: callsPerMinute, at: now, size: callsPerMinute };
    // A raised limit applies immediately.
    const added = Math.max(0, callsPerMinute - bucket.size);
    const calls = Math.min(
      callsPerMinute,
      bucket.calls + added + ((now - bucket.at) / MINUTE_MS) * callsPerMinute,
    );
    this.buckets.set(id, { calls: calls >= 1 ? calls - 1 : calls, at: now, size: callsPerMinute });
    return calls >= 1 ? 0 : Math.ceil(((1 - calls) / callsPerMinute) * 60);
  }
}
