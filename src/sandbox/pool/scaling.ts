/** A group counts as slow if a call takes this long, or if it has started no call for this long. */
export const SLOW_MS = 50;
/** For calls faster than this, waiting for a worker is quicker than starting another. */
const QUICK_CALL_MS = 5;

export interface Demand {
  /** The workers that it would take to run every waiting call. */
  readonly needed: number;
  readonly busy: number;
  readonly starting: number;
  readonly msSinceLastCallBegan: number;
  /** The shorter of the last two calls that had a worker to themselves. */
  readonly recentCallMs: number;
  readonly typicalCallMs: number;
  /** This many workers are worth starting however quick the calls are. */
  readonly worthwhile: number;
}

/** How many workers to start now. Each costs as much CPU as many quick calls. */
export function workersToStart(demand: Demand): number {
  return Math.max(0, Math.min(demand.needed, startsWanted(demand)) - demand.starting);
}

function startsWanted(demand: Demand): number {
  const { busy, msSinceLastCallBegan, recentCallMs, typicalCallMs, worthwhile } = demand;
  if (busy === 0) return 1;
  // Tripling reaches any limit in a few rounds, while one slow call of a fast tool starts few workers.
  if (Math.max(msSinceLastCallBegan, recentCallMs) >= SLOW_MS) return 2 * busy;
  return busy < worthwhile || typicalCallMs >= QUICK_CALL_MS ? 1 : 0;
}

/** A moving average in which it takes several slow calls, not one, to make a tool count as slow. */
export function nextTypicalCallMs(typicalMs: number, callMs: number): number {
  return typicalMs + (Math.min(callMs, 4 * QUICK_CALL_MS) - typicalMs) / 16;
}

/** A caller gets up to this many workers even for CPU-bound calls. */
const COMPUTING_WORKERS = 16;

/** How many more workers would help, given how many of the current ones are using the CPU. */
export function usefulWorkers(size: number, running: number, cores: number): number {
  return running <= 2 * cores ? Infinity : Math.max(0, Math.max(COMPUTING_WORKERS, cores) - size);
}

export interface Share {
  readonly owner: string;
  readonly size: number;
  /** The workers of all of the owner's groups. */
  readonly ownerSize: number;
  /** When the group's oldest waiting call arrived; Infinity where none waits. */
  readonly waitingSince: number;
}

/**
 * Whether a group should give up a free worker to a group that cannot grow. Workers are balanced
 * between callers first. With fewer workers than callers, callers take turns, and each caller's
 * calls run in order.
 */
export function shouldYield(holder: Share, starved: Share): boolean {
  if (holder.owner !== starved.owner) {
    return (
      starved.ownerSize === 0 ||
      holder.ownerSize > starved.ownerSize + 1 ||
      (starved.size === 0 && starved.waitingSince < holder.waitingSince)
    );
  }
  if (holder.size > starved.size + 1) return true;
  return starved.size === 0 && starved.waitingSince < holder.waitingSince;
}
