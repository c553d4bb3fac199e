import { availableParallelism } from 'node:os';
import type { Entrypoint, Program } from '../program';
import { batchSize } from '../workers/batching';
import type { Worker } from '../workers/worker';
import { nextTypicalCallMs, type PoolLimits, workersToStart } from './scaling';

const CORES = availableParallelism();

/**
 * A runbook keeps its worker while it waits for a nested call. To avoid a deadlock when the pool is
 * full, each level of nesting has one `reserve` slot, which counts toward no limit.
 */
export type Slot = 'shared' | 'reserve';

export interface PooledWorker {
  readonly worker: Worker;
  readonly group: WorkerGroup;
  readonly slot: Slot;
  idleTimer?: NodeJS.Timeout;
  busySince: number;
  /** The calls that it was given at once, and how many of them have yet to end. */
  given: number;
  unfinished: number;
}

export interface Waiter {
  readonly since: number;
  /** Either one also takes the call off the queue. */
  resolve(pooled: PooledWorker): void;
  reject(error: unknown): void;
}

/** The workers that run one program for one caller, and the calls that wait for them. */
export class WorkerGroup {
  readonly workers = new Set<PooledWorker>();
  /** The most recently used is last. */
  readonly idle: PooledWorker[] = [];
  /** In order of arrival. */
  readonly waiters: Waiter[] = [];
  starting = 0;
  callsSinceRequeue = 0;
  private lastCallBegan = 0;
  private typicalCallMs = 0;

  constructor(
    readonly program: Program,
    readonly callerId: string,
    /** The nesting level of its calls. Each level has caller ids of its own. */
    readonly depth: number,
    readonly entrypoint: Entrypoint,
    readonly limits: PoolLimits,
  ) {}

  get size(): number {
    return this.workers.size + this.starting;
  }

  get waitingSince(): number {
    const [oldest] = this.waiters;
    return oldest?.since ?? Infinity;
  }

  /** Of the busy workers that can take a further call, the one that has the fewest. */
  leastBusy(): PooledWorker | undefined {
    return [...this.workers]
      .filter(({ unfinished, worker }) => unfinished < this.limits.callsAtOnce && worker.accepting)
      .sort((a, b) => a.unfinished - b.unfinished)[0];
  }

  /** Gives a worker as many of the waiting calls as it should take. */
  serveWaiters(pooled: PooledWorker): void {
    const count = this.limits.batches
      ? batchSize(this.typicalCallMs, this.callsSinceRequeue)
      : this.limits.callsAtOnce - pooled.unfinished;
    const waiters = this.waiters.slice(0, count);
    this.beginCalls(pooled, waiters.length);
    for (const waiter of waiters) waiter.resolve(pooled);
  }

  beginCalls(pooled: PooledWorker, count: number): PooledWorker {
    pooled.given = pooled.unfinished += count;
    pooled.busySince = this.lastCallBegan = performance.now();
    return pooled;
  }

  /** Returns whether the worker is free again. */
  endCall(pooled: PooledWorker): boolean {
    this.callsSinceRequeue++;
    if (--pooled.unfinished > 0) return false;
    const callMs = (performance.now() - pooled.busySince) / pooled.given;
    this.typicalCallMs = nextTypicalCallMs(this.typicalCallMs, callMs);
    return true;
  }

  workersToStart(): number {
    const wanted = workersToStart({
      waiting: this.waiters.length,
      busy: this.workers.size - this.idle.length,
      starting: this.starting,
      msSinceLastCallBegan: performance.now() - this.lastCallBegan,
      typicalCallMs: this.typicalCallMs,
      // A fork for each call keeps a whole core busy.
      worthwhile: this.program.policy.isolation === 'fresh' ? CORES : 1,
    });
    return Math.min(wanted, this.limits.perCaller - this.size);
  }
}

/** Every group that has a worker or a waiting call, and the slots that their workers hold. */
export class WorkerGroups {
  private readonly groups = new Map<Program, Map<string, WorkerGroup>>();
  private readonly reserveByDepth = new Map<number, WorkerGroup>();
  private sharedSlots = 0;

  constructor(private readonly maxWorkers: number) {}

  get(program: Program, callerId: string): WorkerGroup | undefined {
    return this.groups.get(program)?.get(callerId);
  }

  add(group: WorkerGroup): WorkerGroup {
    const byCaller = this.groups.get(group.program) ?? new Map<string, WorkerGroup>();
    this.groups.set(group.program, byCaller.set(group.callerId, group));
    return group;
  }

  of(program: Program): WorkerGroup[] {
    return [...(this.groups.get(program)?.values() ?? [])];
  }

  dropIfEmpty(group: WorkerGroup): void {
    const byCaller = this.groups.get(group.program);
    if (group.size > 0 || group.waiters.length > 0 || byCaller?.get(group.callerId) !== group)
      return;
    byCaller.delete(group.callerId);
    if (byCaller.size === 0) this.groups.delete(group.program);
  }

  freeSlotFor(group: WorkerGroup): Slot | undefined {
    if (this.sharedSlots < this.maxWorkers && !this.isFull(group)) return 'shared';
    return group.depth > 0 && !this.reserveByDepth.has(group.depth) ? 'reserve' : undefined;
  }

  /** Whether the other group could start a worker in this worker's slot. */
  canTakeSlot(other: WorkerGroup, { slot, group }: PooledWorker): boolean {
    if (slot === 'reserve') return group.depth === other.depth;
    return group.program === other.program || !this.isFull(other);
  }

  takeSlot(slot: Slot, group: WorkerGroup): void {
    if (slot === 'shared') this.sharedSlots++;
    else this.reserveByDepth.set(group.depth, group);
  }

  freeSlot(slot: Slot, group: WorkerGroup): void {
    if (slot === 'shared') this.sharedSlots--;
    else this.reserveByDepth.delete(group.depth);
  }

  private isFull({ program, limits }: WorkerGroup): boolean {
    const workers = this.of(program).reduce((sum, group) => sum + group.size, 0);
    const reserved = [...this.reserveByDepth.values()].filter((each) => each.program === program);
    return workers - reserved.length >= limits.perUpload;
  }
}
