import { Injectable } from '@nestjs/common';
import { removeItem } from '../../common/remove-item';
import { CANCELLED } from '../../common/tool-error';
import { quoteLimit } from '../../config/limit';
import { Settings } from '../../config/settings';
import { BackendDefinition, SandboxBackend } from '../backends/sandbox-backend';
import type { Program } from '../program';
import { NoWorkerError, STOPPING } from '../sandbox.errors';
import { LibraryWorker } from '../workers/library-worker';
import { SerialWorker } from '../workers/serial-worker';
import type { Worker } from '../workers/worker';
import { poolLimits, shouldYield } from './scaling';
import {
  type PooledWorker,
  type Slot,
  type Waiter,
  WorkerGroup,
  WorkerGroups,
} from './worker-group';

const REBALANCE_INTERVAL_MS = 10;

/** Assigns workers to calls, queues the calls that find none, and starts and ends workers. */
@Injectable()
export class WorkerPool {
  private readonly groups: WorkerGroups;
  private readonly retired = new WeakSet<Program>();
  /** Every worker whose processes may still exist, from its launch on. */
  private readonly running = new Set<Worker>();
  /** The one idle longest is first. */
  private readonly idle = new Set<PooledWorker>();
  private readonly waitingGroups = new Set<WorkerGroup>();
  private waitingCalls = 0;
  /** Groups that found no room to grow at the last rebalance, the one waiting longest first. */
  private starved: WorkerGroup[] = [];
  private rebalanceScheduled = false;
  private closed = false;

  constructor(
    private readonly backend: SandboxBackend,
    private readonly definition: BackendDefinition,
    private readonly settings: Settings,
  ) {
    this.groups = new WorkerGroups(settings.limits.workers);
  }

  /** Rejects with `NoWorkerError`, or with whatever kept a worker from starting. */
  async acquire(
    program: Program,
    callerId: string,
    signal?: AbortSignal,
    depth = 0,
  ): Promise<PooledWorker> {
    if (this.closed) throw new NoWorkerError(STOPPING);
    const existing = this.groups.get(program, callerId);
    const available = existing && (this.takeIdle(existing) ?? this.takeBusy(existing));
    if (available) return available.group.beginCalls(available, 1);

    if (signal?.aborted) throw new NoWorkerError(CANCELLED);
    const { limits } = this.settings;
    if (this.waitingCalls >= limits.waitingCalls) {
      const limit = quoteLimit(limits, 'waitingCalls');
      throw new NoWorkerError(
        `The server is busy, retry shortly: too many calls are waiting for a worker (${limit}).`,
      );
    }
    // Looked up again, since a group is dropped with its last dead worker.
    const group = this.groups.get(program, callerId) ?? this.addGroup(program, callerId, depth);
    const served = this.enqueue(group, signal);
    if (group.size === 0 && this.starved.length === 0) this.grow(group);
    this.scheduleRebalance();
    return served;
  }

  release(pooled: PooledWorker): void {
    const { group, worker } = pooled;
    if (!group.endCall(pooled)) {
      const hasRoom = group.limits.callsAtOnce > 1 && worker.accepting;
      if (hasRoom && !this.yieldsTo(pooled)) group.serveWaiters(pooled);
      return;
    }
    if (!worker.usable) return this.remove(pooled);

    const starved = this.yieldsTo(pooled);
    if (!starved && !group.limits.singleUse) return this.makeAvailable(pooled);
    this.remove(pooled, starved ?? (this.needsReplacement(group) ? group : undefined));
  }

  /** In place of `release`: ends the worker, and resolves once its processes are gone. */
  async discard(pooled: PooledWorker): Promise<void> {
    this.remove(pooled);
    await pooled.worker.ended;
  }

  /** Running and waiting calls finish, and then the program's workers end. */
  retire(program: Program): void {
    this.retired.add(program);
    for (const pooled of this.groups.of(program).flatMap(({ idle }) => idle)) this.remove(pooled);
  }

  async close(): Promise<void> {
    this.closed = true;
    const waiters = [...this.waitingGroups].flatMap((group) => group.waiters);
    for (const waiter of waiters) waiter.reject(new NoWorkerError(STOPPING));
    for (const worker of this.running) worker.stop(STOPPING);
    await Promise.all([...this.running].map((worker) => worker.ended));
  }

  private addGroup(program: Program, callerId: string, depth: number): WorkerGroup {
    const entry = program.entrypoint();
    const limits = poolLimits(entry.worker, program.policy, this.definition, this.settings.limits);
    return this.groups.add(new WorkerGroup(program, callerId, depth, entry, limits));
  }

  private takeIdle(group: WorkerGroup): PooledWorker | undefined {
    for (let pooled = group.idle.pop(); pooled; pooled = group.idle.pop()) {
      this.idle.delete(pooled);
      clearTimeout(pooled.idleTimer);
      if (pooled.worker.usable) return pooled;
      this.remove(pooled);
    }
    return undefined;
  }

  /** A concurrent worker with room for one more call. One that must yield its slot is drained. */
  private takeBusy(group: WorkerGroup): PooledWorker | undefined {
    const pooled = group.limits.callsAtOnce > 1 && group.waiters.length === 0 && group.leastBusy();
    if (!pooled || this.yieldsTo(pooled)) return undefined;
    const mayGrow = group.starting === 0 && group.size < group.limits.perCaller;
    if (mayGrow && this.groups.freeSlotFor(group) === 'shared') void this.start(group, 'shared');
    return pooled;
  }

  private enqueue(group: WorkerGroup, signal?: AbortSignal): Promise<PooledWorker> {
    return new Promise((resolve, reject) => {
      const cancel = (): void => waiter.reject(new NoWorkerError(CANCELLED));
      const dequeueAnd =
        <T>(settle: (value: T) => void) =>
        (value: T): void => {
          signal?.removeEventListener('abort', cancel);
          removeItem(group.waiters, waiter);
          this.waitingCalls--;
          if (group.waiters.length === 0) this.waitingGroups.delete(group);
          this.groups.dropIfEmpty(group);
          settle(value);
        };
      const since = performance.now();
      const waiter: Waiter = { since, resolve: dequeueAnd(resolve), reject: dequeueAnd(reject) };
      signal?.addEventListener('abort', cancel);
      group.waiters.push(waiter);
      this.waitingGroups.add(group);
      this.waitingCalls++;
    });
  }

  /** Gives a free worker to the calls that have waited longest, or lets it idle. */
  private makeAvailable(pooled: PooledWorker): void {
    const { group } = pooled;
    if (group.waiters.length > 0) return group.serveWaiters(pooled);
    if (this.retired.has(group.program)) return this.remove(pooled);
    group.idle.push(pooled);
    this.idle.add(pooled);
    const idleMs = group.limits.idleSeconds * 1000;
    pooled.idleTimer = setTimeout(() => this.remove(pooled), idleMs).unref();
  }

  private needsReplacement(group: WorkerGroup): boolean {
    if (group.waiters.length > group.starting) return true;
    return group.idle.length + group.starting === 0 && !this.retired.has(group.program);
  }

  private scheduleRebalance(): void {
    if (this.rebalanceScheduled) return;
    this.rebalanceScheduled = true;
    // Answers that have arrived are read first, or a pause of the server would look like a slow tool.
    setTimeout(() => setImmediate(() => this.rebalance()), REBALANCE_INTERVAL_MS);
  }

  private rebalance(): void {
    this.rebalanceScheduled = false;
    const groups = [...this.waitingGroups].sort((a, b) => a.waitingSince - b.waitingSince);
    // A first worker for one group matters more than a further one for another.
    for (const group of groups) if (group.size === 0) this.grow(group);
    this.starved = groups.filter((group) => !this.grow(group));
    if (groups.length > 0) this.scheduleRebalance();
  }

  /** Starts the workers that the group needs. Returns false where there is no room for them all. */
  private grow(group: WorkerGroup): boolean {
    for (let wanted = group.workersToStart(); wanted > 0; wanted--) {
      const slot = this.groups.freeSlotFor(group);
      if (slot) {
        void this.start(group, slot);
        continue;
      }
      const evicted = [...this.idle].find((pooled) => this.groups.canTakeSlot(group, pooled));
      if (!evicted) return false;
      this.remove(evicted, group);
    }
    return true;
  }

  /** The starved group that should get this worker's slot, if any. */
  private yieldsTo(pooled: PooledWorker): WorkerGroup | undefined {
    return this.starved.find(
      (group) =>
        shouldYield(pooled.group, group) &&
        group.workersToStart() > 0 &&
        this.groups.canTakeSlot(group, pooled),
    );
  }

  private async start(group: WorkerGroup, slot: Slot, replaced?: Worker): Promise<void> {
    this.groups.takeSlot(slot, group);
    group.starting++;
    try {
      await replaced?.ended;
      const worker = await this.launch(group);
      const pooled = { worker, group, slot, busySince: 0, given: 0, unfinished: 0 };
      group.starting--;
      group.workers.add(pooled);
      void worker.ended.then(() => this.remove(pooled));
      this.makeAvailable(pooled);
    } catch (error) {
      this.groups.freeSlot(slot, group);
      group.starting--;
      // Each failed start fails at least one call, so that it is not retried without end.
      const failed = group.waiters.slice(0, group.size === 0 ? undefined : 1);
      for (const waiter of failed) waiter.reject(error);
      this.groups.dropIfEmpty(group);
    }
  }

  private async launch({ program, entrypoint }: WorkerGroup): Promise<Worker> {
    if (this.closed) throw new NoWorkerError(STOPPING);
    const guest = await this.backend.launch(program.pins, program);
    const worker =
      entrypoint.worker === 'library'
        ? new LibraryWorker(program, guest, this.settings.limits, this.definition.duplex)
        : new SerialWorker(program, guest, this.settings.limits);
    this.running.add(worker);
    void worker.ended.then(() => this.running.delete(worker));
    try {
      if (this.closed) throw new NoWorkerError(STOPPING);
      await worker.load(entrypoint);
      return worker;
    } catch (error) {
      worker.kill('The import failed.');
      await worker.ended;
      throw this.closed ? new NoWorkerError(STOPPING) : error;
    }
  }

  /** Stops a worker. Once its processes are gone, `next` starts a worker in its slot. */
  private remove(pooled: PooledWorker, next?: WorkerGroup): void {
    const { group, slot } = pooled;
    if (!group.workers.delete(pooled)) return;
    if (this.idle.delete(pooled)) group.idle.splice(group.idle.indexOf(pooled), 1);
    this.groups.freeSlot(slot, group);
    clearTimeout(pooled.idleTimer);
    pooled.worker.stop('The worker was let go.');
    if (next) void this.start(next, slot, pooled.worker);
    this.groups.dropIfEmpty(group);
  }
}
