import type { Limits } from '../../config/limit';
import type { BackendDefinition } from '../backends/sandbox-backend';
import type { Entrypoint, Policy } from '../program';

/** A group that has started no call for this long is blocked by slow ones. */
const STALLED_MS = 50;
/** Calls quicker than this are served sooner by waiting than by another process. */
const QUICK_CALL_MS = 5;

export interface Demand {
  readonly waiting: number;
  readonly busy: number;
  readonly starting: number;
  readonly msSinceLastCallBegan: number;
  readonly typicalCallMs: number;
  /** This many workers are worth starting however quick the calls are. */
  readonly worthwhile: number;
}

/** How many workers to start now. Each costs as much CPU as some thousand quick calls. */
export function workersToStart(demand: Demand): number {
  return Math.max(0, Math.min(demand.waiting, startsWanted(demand)) - demand.starting);
}

function startsWanted({ busy, msSinceLastCallBegan, typicalCallMs, worthwhile }: Demand): number {
  if (busy === 0) return 1;
  // Tripling reaches any bound in a few rounds, yet one slow call of a quick tool costs little.
  if (msSinceLastCallBegan >= STALLED_MS) return 2 * busy;
  return busy < worthwhile || typicalCallMs >= QUICK_CALL_MS ? 1 : 0;
}

/** A moving average in which it takes several slow calls, not one, to make a tool count as slow. */
export function nextTypicalCallMs(typicalMs: number, callMs: number): number {
  return typicalMs + (Math.min(callMs, 4 * QUICK_CALL_MS) - typicalMs) / 16;
}

interface Share {
  readonly size: number;
  /** When the group's oldest waiting call arrived; Infinity where none waits. */
  readonly waitingSince: number;
}

/**
 * Whether a group gives a free worker's slot to a group that has no room to grow. Shares even out,
 * and where there are fewer slots than groups, the call that has waited longest goes first.
 */
export function shouldYield(holder: Share, starved: Share): boolean {
  if (holder.size > starved.size + 1) return true;
  return starved.size === 0 && starved.waitingSince < holder.waitingSince;
}

/** Further calls wait in the pool's queue, which is bounded. */
const LIBRARY_CALLS_AT_ONCE = 256;

/** How a program's workers are used. */
export interface PoolLimits {
  /** Calls that one worker runs concurrently. */
  readonly callsAtOnce: number;
  /** Calls may be sent in batches, which needs a clock that host and guest share. */
  readonly batches: boolean;
  /** A worker is ended after one request. */
  readonly singleUse: boolean;
  readonly perCaller: number;
  readonly perUpload: number;
  readonly idleSeconds: number;
}

export function poolLimits(
  worker: Entrypoint['worker'],
  policy: Policy,
  { duplex, sharesClock }: BackendDefinition,
  limits: Limits,
): PoolLimits {
  const isLibrary = worker === 'library';
  const singleUse = isLibrary && policy.isolation === 'fresh';
  const isConcurrent = isLibrary && !singleUse;
  const bound = policy.workers ?? limits.workersPerUpload;
  return {
    callsAtOnce: isConcurrent && duplex ? LIBRARY_CALLS_AT_ONCE : 1,
    batches: !isLibrary && !policy.grants && sharesClock,
    singleUse,
    perCaller: isConcurrent ? (policy.workers ?? 1) : bound,
    perUpload: isConcurrent ? Math.max(bound, limits.workersPerUpload) : bound,
    idleSeconds: isLibrary ? limits.libraryIdleSeconds : limits.workerIdleSeconds,
  };
}
