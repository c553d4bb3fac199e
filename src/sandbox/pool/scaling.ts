/** A team that has taken on no call for this long is held up by long ones. */
const STALLED_MS = 50;
/** Calls quicker than this are served sooner by waiting than by another process. */
const QUICK_CALL_MS = 5;

/** As many calls as are sent to a worker at once, and as must pass with no hold-up before that. */
const BATCH = 32;

export interface Demand {
  readonly waiting: number;
  readonly busy: number;
  readonly starting: number;
  readonly msSinceLastCallBegan: number;
  readonly typicalCallMs: number;
  /** So many workers pay off however quick the calls are. */
  readonly worthwhile: number;
}

/** How many workers to start now. Each costs as much CPU as some thousand quick calls. */
export function workersToStart(demand: Demand): number {
  return Math.max(0, Math.min(demand.waiting, startsWanted(demand)) - demand.starting);
}

function startsWanted({ busy, msSinceLastCallBegan, typicalCallMs, worthwhile }: Demand): number {
  if (busy === 0) return 1;
  // Tripling reaches any bound in a few rounds, yet one hiccup of a quick tool costs little.
  if (msSinceLastCallBegan >= STALLED_MS) return 2 * busy;
  return busy < worthwhile || typicalCallMs >= QUICK_CALL_MS ? 1 : 0;
}

/** A moving average in which it takes several slow calls, not one, to make a tool count as slow. */
export function nextTypicalCallMs(typicalMs: number, callMs: number): number {
  return typicalMs + (Math.min(callMs, 4 * QUICK_CALL_MS) - typicalMs) / 16;
}

/** Waking a worker costs more than a quick call does, so it gets several of those at once. */
export function callsToGive(typicalCallMs: number, callsSinceHoldUp: number): number {
  if (callsSinceHoldUp < BATCH) return 1;
  return Math.max(1, Math.min(BATCH, Math.floor(QUICK_CALL_MS / typicalCallMs)));
}

export interface Claim {
  readonly size: number;
  /** When the team's oldest waiting call arrived; Infinity where none waits. */
  readonly waitingSince: number;
}

/**
 * Whether a team gives a freed worker's place to one that has no room to grow. Shares even out,
 * and where there are fewer places than teams, the call that has waited longest goes first.
 */
export function shouldYield(holder: Claim, claimant: Claim): boolean {
  if (holder.size > claimant.size + 1) return true;
  return claimant.size === 0 && claimant.waitingSince < holder.waitingSince;
}
