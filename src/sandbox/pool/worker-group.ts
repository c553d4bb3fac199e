import { availableParallelism } from 'node:os';
import { batchSize } from '../workers/batching';
import type { Worker } from '../workers/worker';
import type { Slot } from './capacity';
import type { SandboxMemory } from './pool-memory';
import type { CallKind, CallMode, PooledProgram } from './pooled-program';
import { nextTypicalCallMs, workersToStart } from './scaling';

export const CORES = availableParallelism();
/** How many calls may be sent to an event loop before it confirms that it has started them. */
const UNSTARTED_CALLS = 8;
/** Extra slots on a full event loop, reserved for callers with no running call. */
const KEPT_CALLS = 32;
/** Lanes of idle callers are dropped only beyond this many, since most callers return right away. */
const KEPT_LANES = 32;

export interface PooledWorker {
  readonly worker: Worker;
  readonly group: WorkerGroup;
  readonly slot: Slot;
  readonly isFork: boolean;
  /** When its start began, and when it had loaded the program. */
  readonly launchedAt: number;
  readonly readyAt: number;
  /** Forks in one sandbox share this. */
  readonly memory: SandboxMemory;
  /** The mode of the calls that it has. */
  mode?: CallMode;
  /** The calls that it was given at once, and how many of them have yet to end. */
  given: number;
  unfinished: number;
  /** When it last became busy, or idle. */
  since: number;
  /** It takes no new calls until it is idle, because a waiting call needs a worker to itself. */
  isHeldBack?: boolean;
  idleTimer?: NodeJS.Timeout;
}

/** One caller's calls to a group. There are several only where the policy shares the workers. */
export interface Lane {
  readonly owner: string;
  /** In order of arrival. */
  readonly waiters: Waiter[];
  running: number;
  servedAt: number;
}

export interface Waiter extends CallKind {
  readonly lane: Lane;
  readonly since: number;
  readonly signal?: AbortSignal;
  /** When its queue timeout started, which is when the group first had a loaded worker. */
  timedFrom?: number;
  /** Either one also takes the call off the queue. */
  resolve(lease: Lease): void;
  reject(error: unknown): void;
}

/** One call's hold on a worker. */
export interface Lease {
  readonly pooled: PooledWorker;
  readonly lane: Lane;
}

/** The workers that run one program for one caller, or for all, and the calls that wait for them. */
export class WorkerGroup {
  readonly workers = new Set<PooledWorker>();
  /** The most recently used is last. */
  readonly idle: PooledWorker[] = [];
  /** The workers whose calls share the event loop. */
  readonly concurrent: PooledWorker[] = [];
  readonly lanes = new Map<string, Lane>();
  waiting = 0;
  starting = 0;
  /** Workers whose processes may exist, from their start until they are gone. */
  slots = 0;
  callsSinceRequeue = 0;
  /** When the latest worker was ready. */
  grewAt = 0;
  /** After a worker fails to start, no other is started before this time. */
  retryAt = 0;
  lastCallEnded = 0;
  private lastCallBegan = 0;
  private lastCallMs = 0;
  private recentCallMs = 0;
  private typicalCallMs = 0;

  constructor(
    readonly parent: PooledProgram,
    readonly key: string,
    /** The caller whose quota its workers count toward. */
    readonly owner: string,
    /** The nesting level of its calls. Each level has groups of its own. */
    readonly depth: number,
  ) {}

  get isShared(): boolean {
    return this.parent.program.policy.isolation === 'shared';
  }

  /** Without the workers that are finishing their last calls. */
  get size(): number {
    const draining = this.concurrent.filter(({ worker }) => worker.isDraining).length;
    return this.workers.size - draining + this.starting;
  }

  get waiters(): Waiter[] {
    return [...this.lanes.values()].flatMap(({ waiters }) => waiters);
  }

  get waitingSince(): number {
    return Math.min(
      ...[...this.lanes.values()].map(({ waiters }) => waiters[0]?.since ?? Infinity),
    );
  }

  /** The number of callers that are waiting and have no running call. */
  get unserved(): number {
    return [...this.lanes.values()].filter((lane) => lane.waiters.length > 0 && lane.running === 0)
      .length;
  }

  /** A guess at how long it takes for a worker to come free. */
  get turnMs(): number {
    return Math.max(this.lastCallMs, this.workers.size && performance.now() - this.lastCallBegan);
  }

  laneOf(owner: string): Lane {
    let lane = this.lanes.get(owner);
    if (!lane) this.lanes.set(owner, (lane = { owner, waiters: [], running: 0, servedAt: 0 }));
    return lane;
  }

  dropIfUnused(lane: Lane): void {
    const isUnused = lane.running + lane.waiters.length === 0;
    if (isUnused && this.lanes.size > KEPT_LANES) this.lanes.delete(lane.owner);
  }

  /** A worker that can take the call now. */
  workerFor(lane: Lane, call: CallKind): PooledWorker | undefined {
    const fits = (pooled: PooledWorker): boolean => pooled.worker.usable && mayServe(pooled, lane);
    // Prefer the first worker and its module state, so that forks go idle and stop after a burst.
    const idle =
      this.idle.findLast((each) => !each.isFork && fits(each)) ?? this.idle.findLast(fits);
    if (this.parent.modeOf(call) !== 'concurrent') return idle;
    const [leastBusy] = this.concurrent
      .filter((pooled) => this.hasRoom(pooled) && mayServe(pooled, lane))
      .sort((a, b) => a.unfinished - b.unfinished);
    // A library file has several workers only if its policy asks for them, so spread its calls over them.
    return this.parent.asyncTools ? (leastBusy ?? idle) : (idle ?? leastBusy);
  }

  /** Gives a worker as many of the waiting calls as it should take. */
  serveWaiters(pooled: PooledWorker): void {
    const batch = pooled.unfinished > 0 ? 0 : batchSize(this.typicalCallMs, this.callsSinceRequeue);
    const hasRoom = (): boolean =>
      pooled.unfinished === 0 ||
      (pooled.mode === 'batch' ? pooled.unfinished < batch : this.hasRoom(pooled));
    while (this.waiting > 0 && hasRoom()) {
      const waiter = this.nextWaiter(pooled);
      if (!waiter) return;
      waiter.resolve(this.beginCall(pooled, waiter.lane, waiter));
    }
  }

  beginCall(pooled: PooledWorker, lane: Lane, call: CallKind): Lease {
    lane.running++;
    pooled.memory.calls++;
    lane.servedAt = this.lastCallBegan = performance.now();
    if (pooled.unfinished++ === 0) {
      pooled.mode = this.parent.modeOf(call);
      pooled.since = this.lastCallBegan;
      if (pooled.mode === 'concurrent') this.concurrent.push(pooled);
    }
    pooled.given = pooled.unfinished;
    return { pooled, lane };
  }

  endCall({ pooled, lane }: Lease): void {
    this.callsSinceRequeue++;
    this.lastCallEnded = performance.now();
    lane.running--;
    pooled.memory.calls--;
    pooled.memory.isStale = true;
    this.dropIfUnused(lane);
    if (--pooled.unfinished > 0) return;
    pooled.isHeldBack = false;
    // A concurrent call does not delay others, so it counts as taking no time.
    const callMs =
      pooled.mode === 'concurrent' ? 0 : (this.lastCallEnded - pooled.since) / pooled.given;
    this.recentCallMs = Math.min(callMs, this.lastCallMs);
    this.lastCallMs = callMs;
    this.typicalCallMs = nextTypicalCallMs(this.typicalCallMs, callMs);
  }

  workersToStart(): number {
    const { limits, program } = this.parent;
    const alone = this.waitingAlone();
    const wanted = workersToStart({
      needed: alone + Math.ceil((this.waiting - alone) / limits.callsAtOnce),
      busy: this.size - this.starting - this.idle.length,
      starting: this.starting,
      msSinceLastCallBegan: performance.now() - this.lastCallBegan,
      recentCallMs: alone && this.recentCallMs,
      typicalCallMs: alone && this.typicalCallMs,
      // Fresh isolation forks for each call, which keeps a whole core busy.
      worthwhile: program.policy.isolation === 'fresh' ? CORES : 1,
    });
    return this.size > 0 && performance.now() < this.retryAt ? 0 : wanted;
  }

  /** The waiting calls that cannot join others on an event loop. */
  waitingAlone(): number {
    return this.waiters.filter((waiter) => this.parent.modeOf(waiter) !== 'concurrent').length;
  }

  private hasRoom({ mode, unfinished, worker, isHeldBack }: PooledWorker): boolean {
    if (mode !== 'concurrent' || isHeldBack || !worker.accepting) return false;
    const unstarted = this.parent.asyncTools ? unfinished - worker.concurrentCalls : 0;
    return unfinished < this.parent.limits.callsAtOnce + KEPT_CALLS && unstarted < UNSTARTED_CALLS;
  }

  /** The caller with the fewest running calls goes first, then the one served least recently. */
  private nextWaiter(pooled: PooledWorker): Waiter | undefined {
    const lanes = [...this.lanes.values()]
      .filter((lane) => lane.waiters.length > 0 && mayServe(pooled, lane))
      .sort((a, b) => a.running - b.running || a.servedAt - b.servedAt);
    const fits = (waiter: Waiter): boolean =>
      pooled.unfinished === 0 || this.parent.modeOf(waiter) === pooled.mode;
    for (const { waiters } of lanes) {
      const waiter = waiters.find(fits);
      if (waiter) return waiter;
    }
    return undefined;
  }
}

function mayServe({ slot, group, mode, unfinished }: PooledWorker, lane: Lane): boolean {
  const isFull = mode === 'concurrent' && unfinished >= group.parent.limits.callsAtOnce;
  return (slot.kind !== 'first call' && !isFull) || lane.running === 0;
}
