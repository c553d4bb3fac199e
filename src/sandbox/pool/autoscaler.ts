import type { Capacity, Shortage, Slot } from './capacity';
import { type Share, shouldYield, usefulWorkers } from './scaling';
import { CORES, type PooledWorker, type WorkerGroup } from './worker-group';
import { sandboxesOf, type WorkerLauncher } from './worker-launcher';

/** A caller's last worker is not evicted for another caller's burst until it has been idle this long. */
const WARM_MS = 60_000;

/** What the autoscaler does to the pool. */
export interface ScaledPool {
  /** The one idle longest is first. */
  readonly idle: ReadonlySet<PooledWorker>;
  start(group: WorkerGroup, kind: Slot['kind']): void;
  remove(pooled: PooledWorker): void;
}

interface Starved {
  readonly group: WorkerGroup;
  readonly shortage: Shortage;
  readonly wanted: number;
}

/** Decides which groups get more workers, and which workers end to make room for them. */
export class Autoscaler {
  /** Groups that could not grow at the last rebalance, highest priority first. */
  private starved: Starved[] = [];

  constructor(
    private readonly pool: ScaledPool,
    private readonly capacity: Capacity,
    private readonly launcher: WorkerLauncher,
    private readonly measuresMemory: boolean,
  ) {}

  get hasStarved(): boolean {
    return this.starved.length > 0;
  }

  /** A first worker for one group matters more than a further one for another. */
  rebalance(waiting: Iterable<WorkerGroup>): void {
    const groups = [...waiting]
      .map((group) => ({ group, ...this.shareOf(group) }))
      .map((each) => ({ ...each, since: Math.max(each.waitingSince, each.group.lastCallEnded) }))
      .sort(
        (a, b) =>
          Math.sign(a.size) - Math.sign(b.size) || a.ownerSize - b.ownerSize || a.since - b.since,
      );
    this.starved = [];
    for (const { group } of groups) this.grow(group);
  }

  /** Starts the workers that the group needs, or begins evicting others to make room. */
  grow(group: WorkerGroup): void {
    const needed = group.workersToStart();
    for (let wanted = needed && Math.min(needed, this.usefulFor(group)); wanted > 0; wanted--) {
      const { perCaller, perGroup } = group.parent.limits;
      const isFirst = group.size === 0 || group.unserved > group.starting;
      if (group.size >= (isFirst ? perGroup : perCaller)) return this.freeOwnWorker(group);
      if (!this.launcher.mayStart(group)) return;

      const bytes = this.launcher.estimate(group);
      const shortage = this.capacity.shortage(group, bytes, isFirst);
      if (!shortage) {
        const isKept = group.size >= perCaller || this.capacity.shortage(group, bytes, false);
        this.pool.start(group, isKept && group.size > 0 ? 'first call' : 'regular');
      } else if (this.capacity.hasNestedSlot(group)) {
        this.pool.start(group, 'nested');
      } else {
        return this.makeRoom({ group, shortage, wanted }, isFirst);
      }
    }
  }

  /** Starts a worker before any call waits for it, if that takes nothing from others. */
  startSpare(group: WorkerGroup): void {
    const mayGrow = group.size < group.parent.limits.perCaller && !this.hasStarved;
    if (!mayGrow || !this.launcher.mayStart(group)) return;
    const shortage = this.capacity.shortage(group, this.launcher.estimate(group), group.size === 0);
    if (!shortage) this.pool.start(group, 'regular');
  }

  /** Whether a worker that has come free should end, to make room for a starved group. */
  yields(pooled: PooledWorker): boolean {
    return this.starved.some((starved) => this.yieldsTo(pooled, starved));
  }

  /** Workers can grow after they start. Stops one at a time until the pool is within its memory limit. */
  trimMemory(): void {
    if (!this.capacity.isOverMemory) return;
    const idle = [...this.pool.idle];
    const evicted =
      idle.find(({ group }) => group.size > 1) ??
      idle.find(({ group }) => !this.capacity.isCrowdedOut(group.owner));
    if (evicted) this.pool.remove(evicted);
  }

  /** How many more workers would help. Zero until the current ones have been measured under load. */
  private usefulFor(group: WorkerGroup): number {
    if (group.size === 0 || !this.measuresMemory) return Infinity;
    const sandboxes = [...sandboxesOf(group)];
    const since = Math.max(group.grewAt, performance.now() - 1000);
    const stale = sandboxes.filter(({ measuredAt }) => measuredAt < since);
    const running = sandboxes.reduce((sum, each) => sum + each.running, 0);
    const useful = usefulWorkers(group.size, running, CORES);
    for (const sandbox of useful === 0 ? sandboxes : stale) void sandbox.measure();
    return Math.max(stale.length > 0 ? 0 : useful, group.unserved - group.starting);
  }

  private makeRoom(starved: Starved, isFirst: boolean): void {
    const { group, shortage, wanted } = starved;
    this.starved.push(starved);
    const now = performance.now();
    const idle = [...this.pool.idle].filter(
      (pooled) => pooled.group !== group && this.capacity.relieves(pooled.slot, group, shortage),
    );
    const mayLoseLast = ({ group: { owner }, since }: PooledWorker): boolean =>
      isFirst || owner === group.owner || now - since >= WARM_MS;
    for (let missing = wanted - this.capacity.comingFree(group, shortage); missing > 0; missing--) {
      const evicted = idle.find((pooled) => pooled.group.size > 1) ?? idle.find(mayLoseLast);
      if (!evicted) return this.freeOwnWorker(group);
      idle.splice(idle.indexOf(evicted), 1);
      this.pool.remove(evicted);
    }
  }

  /** Drains one worker, since a steady stream of async calls would starve calls that need a worker alone. */
  private freeOwnWorker(group: WorkerGroup): void {
    if (group.concurrent.length < group.workers.size || group.waitingAlone() === 0) return;
    const [leastBusy] = group.concurrent.toSorted((a, b) => a.unfinished - b.unfinished);
    if (leastBusy) leastBusy.isHeldBack = true;
  }

  private yieldsTo({ group: holder, slot }: PooledWorker, starved: Starved): boolean {
    const { group, shortage, wanted } = starved;
    if (holder === group || group.waiting === 0) return false;
    if (!this.capacity.relieves(slot, group, shortage)) return false;
    const coming = this.capacity.comingFree(group, shortage);
    return coming < wanted && shouldYield(this.shareOf(holder), this.shareOf(group, coming));
  }

  private shareOf({ owner, size, waitingSince }: WorkerGroup, coming = 0): Share {
    const ownerSize = this.capacity.workersOf(owner) + coming;
    return { owner, size: size + coming, ownerSize, waitingSince };
  }
}
