import { Injectable } from '@nestjs/common';
import { KeysService } from '../../access/keys/keys.service';
import { removeItem } from '../../common/remove-item';
import { Settings } from '../../config/settings';
import { activeSpan } from '../../observability/tracing/span';
import { BackendDefinition } from '../backends/sandbox-backend';
import type { Program } from '../program';
import { NoWorkerError, STOPPING } from '../sandbox.errors';
import { Autoscaler, type ScaledPool } from './autoscaler';
import { CallQueue } from './call-queue';
import { Capacity, type Slot } from './capacity';
import { poolLimits } from './pool-limits';
import { PoolMemory } from './pool-memory';
import { type CallKind, PooledProgram } from './pooled-program';
import { traceWait } from './wait-spans';
import { type Lease, type PooledWorker, WorkerGroup } from './worker-group';
import { WorkerLauncher } from './worker-launcher';

const REBALANCE_INTERVAL_MS = 10;
/** After an extra worker fails to start, calls wait this long for the existing workers before a retry. */
const RETRY_START_MS = 5000;

export interface WorkerRequest extends CallKind {
  /** Whose workers it may use. */
  readonly callerId: string;
  /** The caller whose quota of the pool and the queue it counts toward. */
  readonly owner: string;
  readonly depth: number;
  readonly signal?: AbortSignal;
}

/** Assigns workers to calls, and keeps them between calls. */
@Injectable()
export class WorkerPool implements ScaledPool {
  readonly idle = new Set<PooledWorker>();
  readonly groupsWithWorkers = new Set<WorkerGroup>();
  private readonly programs = new WeakMap<Program, PooledProgram>();
  private readonly groups = new WeakMap<Program, Map<string, WorkerGroup>>();
  private readonly retired = new WeakSet<Program>();
  private readonly revoked = new Set<string>();
  private readonly autoscaler: Autoscaler;
  private rebalanceScheduled = false;
  private closed = false;

  constructor(
    private readonly queue: CallQueue,
    private readonly capacity: Capacity,
    private readonly launcher: WorkerLauncher,
    private readonly backend: BackendDefinition,
    private readonly settings: Settings,
    memory: PoolMemory,
    keys: KeysService,
  ) {
    this.autoscaler = new Autoscaler(this, capacity, launcher, backend.measuresMemory);
    memory.onMeasured = () => this.autoscaler.trimMemory();
    keys.onRevoked((id) => {
      this.revoked.add(id);
      for (const pooled of [...this.idle]) if (pooled.group.owner === id) this.remove(pooled);
    });
  }

  /** Rejects with `NoWorkerError`, or with whatever kept a worker from starting. */
  async acquire(program: Program, request: WorkerRequest): Promise<Lease> {
    if (this.closed) throw new NoWorkerError(STOPPING);
    // A restored backup can bring a key back.
    if (!request.signal?.aborted) this.revoked.delete(request.owner);
    const group = this.groupFor(program, request);
    const lane = group.laneOf(request.owner);
    const available = group.workerFor(lane, request);
    if (available && (available.unfinished === 0 || !this.autoscaler.yields(available))) {
      const isSpread = available.unfinished > 0 && !group.parent.asyncTools;
      if (isSpread && group.starting === 0) this.autoscaler.startSpare(group);
      this.wake(available);
      return group.beginCall(available, lane, request);
    }

    const queued = this.queue.add(group, lane, request, request.signal);
    const span = activeSpan();
    const served = span ? traceWait(span, queued) : queued;
    const isQueued = group.waiting > 0;
    if (isQueued && group.size === 0 && !this.autoscaler.hasStarved) this.autoscaler.grow(group);
    this.scheduleRebalance();
    return served.catch((error: unknown) => {
      group.dropIfUnused(lane);
      this.dropIfEmpty(group);
      throw error;
    });
  }

  release(lease: Lease): void {
    const { pooled } = lease;
    const { group } = pooled;
    group.endCall(lease);
    if (group.parent.limits.singleUse) this.remove(pooled);
    else this.update(pooled);
  }

  /** In place of `release`: ends the worker, and resolves once its processes are gone. */
  async discard(lease: Lease): Promise<void> {
    lease.pooled.group.endCall(lease);
    this.remove(lease.pooled);
    await lease.pooled.worker.ended;
  }

  /** Running and waiting calls finish, and then the program's workers end. */
  retire(program: Program): void {
    this.retired.add(program);
    const groups = [...(this.groups.get(program)?.values() ?? [])];
    for (const pooled of groups.flatMap(({ idle }) => idle)) this.remove(pooled);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.queue.rejectAll(new NoWorkerError(STOPPING));
    await this.launcher.close();
  }

  start(group: WorkerGroup, kind: Slot['kind']): void {
    const slot = this.capacity.take(group, kind);
    const launchedAt = performance.now();
    const launched = this.launcher.launch(group);
    group.starting++;
    this.groupsWithWorkers.add(group);
    launched.then(
      ({ worker, memory, isFork = false }) => {
        group.grewAt = performance.now();
        const times = { launchedAt, readyAt: group.grewAt, since: 0 };
        const pooled = { worker, group, slot, isFork, memory, ...times, given: 0, unfinished: 0 };
        if (group.size === group.starting--) {
          for (const waiter of group.waiters) waiter.timedFrom ??= group.grewAt;
        }
        group.workers.add(pooled);
        worker.onChange = () => this.update(pooled);
        void worker.ended.then(() => this.onEnded(pooled));
        this.update(pooled);
      },
      (error: unknown) => this.onFailedStart(group, slot, error),
    );
  }

  /** Stops a worker. Its slot is free once its processes are gone. */
  remove(pooled: PooledWorker): void {
    if (!pooled.group.workers.delete(pooled)) return;
    this.wake(pooled);
    removeItem(pooled.group.concurrent, pooled);
    this.capacity.markEnding(pooled.slot);
    // A crashed worker is left to exit by itself, so that its calls get the exit reason.
    if (pooled.worker.usable || pooled.unfinished === 0)
      pooled.worker.stop('The worker was removed from the pool.');
  }

  private groupFor(program: Program, { callerId, owner, depth }: WorkerRequest): WorkerGroup {
    let parent = this.programs.get(program);
    if (!parent) {
      const entry = program.entrypoint();
      const limits = poolLimits(entry.worker, program.policy, this.backend, this.settings.limits);
      this.programs.set(program, (parent = new PooledProgram(program, entry, limits)));
      this.groups.set(program, new Map());
    }
    const isShared = program.policy.isolation === 'shared';
    const key = isShared ? `shared ${depth}` : callerId;
    let group = this.groups.get(program)?.get(key);
    if (!group) {
      group = new WorkerGroup(parent, key, isShared ? `upload ${program.name}` : owner, depth);
      this.groups.get(program)?.set(key, group);
    }
    return group;
  }

  /** Gives a worker the calls that it has room for, or lets it idle, or ends it. */
  private update(pooled: PooledWorker): void {
    const { group, worker } = pooled;
    if (!group.workers.has(pooled)) return;
    if (!worker.usable) return this.remove(pooled);
    if (!worker.accepting || this.idle.has(pooled)) return;
    const yields = this.autoscaler.yields(pooled);
    if (pooled.unfinished > 0) return yields ? undefined : group.serveWaiters(pooled);

    removeItem(group.concurrent, pooled);
    // A worker that has not run a call yet was started for this group, and is not given up.
    if (yields && pooled.mode) return this.remove(pooled);
    group.serveWaiters(pooled);
    if (pooled.unfinished > 0) return;
    const isUnwanted = this.retired.has(group.parent.program) || this.revoked.has(group.owner);
    if (isUnwanted) return this.remove(pooled);
    group.idle.push(pooled);
    this.idle.add(pooled);
    pooled.since = performance.now();
    const idleMs = group.parent.limits.idleSeconds * 1000;
    pooled.idleTimer = setTimeout(() => this.remove(pooled), idleMs).unref();
  }

  private wake(pooled: PooledWorker): void {
    if (!this.idle.delete(pooled)) return;
    pooled.group.idle.splice(pooled.group.idle.lastIndexOf(pooled), 1);
    clearTimeout(pooled.idleTimer);
  }

  private onEnded(pooled: PooledWorker): void {
    const { group } = pooled;
    this.remove(pooled);
    this.capacity.free(pooled.slot);
    this.autoscaler.trimMemory();
    if (this.autoscaler.hasStarved) this.autoscaler.rebalance(this.queue.groups);
    const isUsedUp = group.parent.limits.singleUse && pooled.mode !== undefined;
    if (isUsedUp && this.needsReplacement(group)) this.autoscaler.startSpare(group);
    this.dropIfEmpty(group);
  }

  private needsReplacement(group: WorkerGroup): boolean {
    if (this.closed) return false;
    if (group.waiting > group.starting) return true;
    return group.idle.length + group.starting === 0 && !this.retired.has(group.parent.program);
  }

  private onFailedStart(group: WorkerGroup, slot: Slot, error: unknown): void {
    this.capacity.free(slot);
    group.starting--;
    if (group.size > 0) group.retryAt = performance.now() + RETRY_START_MS;
    else for (const waiter of group.waiters) waiter.reject(error);
    this.dropIfEmpty(group);
  }

  private dropIfEmpty(emptied: WorkerGroup): void {
    const { parent, key, slots } = emptied;
    if (slots === 0) this.groupsWithWorkers.delete(emptied);
    const groups = this.groups.get(parent.program);
    const group = groups?.get(key);
    if (group?.slots === 0 && group.waiting === 0) groups?.delete(key);
  }

  private scheduleRebalance(): void {
    if (this.rebalanceScheduled || this.queue.length === 0) return;
    this.rebalanceScheduled = true;
    // Answers that have arrived are read first, or a pause of the server would look like a slow tool.
    setTimeout(() => setImmediate(() => this.rebalance()), REBALANCE_INTERVAL_MS);
  }

  private rebalance(): void {
    this.rebalanceScheduled = false;
    this.queue.refuseOverdue();
    for (const group of this.queue.groups) {
      // A worker's capacity can change without an event, for example when a tool stops blocking.
      for (const pooled of [...group.concurrent]) this.update(pooled);
      for (const pooled of group.idle.toReversed()) {
        this.wake(pooled);
        this.update(pooled);
      }
    }
    this.autoscaler.rebalance(this.queue.groups);
    this.scheduleRebalance();
  }
}
