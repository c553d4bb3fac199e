import { availableParallelism } from 'node:os';
import { batchSize } from '../workers/batching';
import type { Worker } from '../workers/worker';
import type { Slot } from './capacity';
import type { SandboxMemory } from './pool-memory';
import type { CallKind, CallMode, PooledProgram } from './pooled-program';
import { nextTypicalCallMs, workersToStart } from './scaling';

export const CORES = availableParallelism();
/** Calls that are sent to an event loop before it says that it has started them. */
const UNSTARTED_CALLS = 8;
/** Places on a full event loop that only callers with no call under way may take. */
const KEPT_CALLS = 32;
/** Callers without a call are forgotten only past this many, since most come back at once. */
const KEPT_LANES = 32;

export interface PooledWorker {
  readonly worker: Worker;
  readonly group: WorkerGroup;
  readonly slot: Slot;
  readonly isFork: boolean;
  /** Forks have one between them. */
  readonly memory: SandboxMemory;
  /** The mode of the calls that it has. */
  mode?: CallMode;
  /** The calls that it was given at once, and how many of them have yet to end. */
  given: number;
  unfinished: number;
  /** When it last became busy, or idle. */
  since: number;
  /** It takes no further calls until it is free, as a call that cannot join them needs it. */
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
  /** When it first had a loaded worker to wait for. */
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
  /** No worker is started before this time, after one has failed to. */
  retryAt = 0;
  lastCallEnded = 0;
  private lastCallBegan = 0;
  private lastCallMs = 0;
  private recentCallMs = 0;
  private typicalCallMs = 0;

  constructor(
    readonly parent: PooledProgram,
    readonly key: string,
    /** Whose share of the pool its workers are. */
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

  /** Callers that wait, and have no call under way. */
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
    // After a burst, calls return to the first worker and its state, and the forks can end.
    const idle =
      this.idle.findLast((each) => !each.isFork && fits(each)) ?? this.idle.findLast(fits);
    if (this.parent.modeOf(call) !== 'concurrent') return idle;
    const [leastBusy] = this.concurrent
      .filter((pooled) => this.hasRoom(pooled) && mayServe(pooled, lane))
      .sort((a, b) => a.unfinished - b.unfinished);
    // A library gets several workers only from a policy that wants its calls spread over them.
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
    // A call that shares a worker keeps no other waiting, however long it takes.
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
      // A fork for each call keeps a whole core busy.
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

  /** The caller with the fewest calls under way goes first, then the one served longest ago. */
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
