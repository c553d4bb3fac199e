import { Injectable } from '@nestjs/common';
import { Settings } from '../../config/settings';
import { BackendDefinition } from '../backends/sandbox-backend';
import { keptForOthers, workerCount } from './pool-limits';
import { PoolMemory } from './pool-memory';

/** What the capacity needs to know of a group of workers. */
export interface SlotHolder {
  readonly owner: string;
  readonly isShared: boolean;
  readonly depth: number;
  readonly parent: { readonly limits: { perUpload: number; keptPerUpload: number } };
  slots: number;
}

/** One worker's part of the pool, from its start until its processes are gone. */
export interface Slot {
  readonly group: SlotHolder;
  /**
   * `first call`: an extra shared worker from the pool's reserve (see `keptForOthers`). It serves
   * only callers with no running call.
   *
   * `nested`: a runbook keeps its worker while it waits for a nested call. To avoid a deadlock when
   * the pool is full, each level of nesting has one such slot, which counts toward no limit.
   */
  readonly kind: 'regular' | 'first call' | 'nested';
}

/** The limit that keeps a worker from starting. */
export type Shortage = 'upload' | 'pool';

/** Says whether there is room for another worker. */
@Injectable()
export class Capacity {
  private readonly maxWorkers: number;
  private readonly perProgram = new WeakMap<object, number>();
  private readonly perOwner = new Map<string, number>();
  private readonly nestedDepths = new Set<number>();
  private readonly ending = new Set<Slot>();
  private counted = 0;

  constructor(
    private readonly memory: PoolMemory,
    backend: BackendDefinition,
    { limits }: Settings,
  ) {
    this.maxWorkers = workerCount('workers', backend, limits);
  }

  get workers(): number {
    return this.counted + this.nestedDepths.size;
  }

  /** One worker is always allowed, or a large upload could never run. */
  get isOverMemory(): boolean {
    return this.counted > 1 && this.ending.size === 0 && this.memory.bytes > this.memory.limit;
  }

  /** Without the workers that are ending. */
  workersOf(owner: string): number {
    return this.perOwner.get(owner) ?? 0;
  }

  /**
   * The limit that prevents a new worker, if any. `isFirst` allows using the reserve, unless the
   * owner already has more than half of all workers.
   */
  shortage(group: SlotHolder, bytes: number, isFirst: boolean): Shortage | undefined {
    const { parent, owner } = group;
    // Shared workers have one owner, though they serve many callers.
    const isFlooding = !group.isShared && this.workersOf(owner) > Math.max(1, this.counted / 2);
    const mayUseKept = isFirst && !isFlooding;
    const usable = (limit: number, kept = keptForOthers(limit)): number =>
      mayUseKept ? limit : limit - kept;
    const { perUpload, keptPerUpload } = parent.limits;
    if ((this.perProgram.get(parent) ?? 0) >= usable(perUpload, keptPerUpload)) return 'upload';
    if (this.counted >= usable(this.maxWorkers)) return 'pool';
    const { memory } = this;
    const fits = memory.bytes + memory.reservedBytes + bytes <= usable(memory.limit);
    if (fits || this.counted === 0) return undefined;
    return mayUseKept && this.isCrowdedOut(owner) ? undefined : 'pool';
  }

  /**
   * Running calls can grow into the reserve, and are never stopped for that. So the other callers
   * may use as much as the reserve, however much memory the largest caller's calls take.
   */
  isCrowdedOut(owner: string): boolean {
    const { memory } = this;
    const others = memory.bytes + memory.reservedBytes - memory.largestAtWork(owner);
    return others < keptForOthers(memory.limit);
  }

  hasNestedSlot({ depth }: SlotHolder): boolean {
    return depth > 0 && !this.nestedDepths.has(depth);
  }

  /** Whether stopping that slot's worker would make room for the group. */
  relieves({ kind, group: holder }: Slot, group: SlotHolder, shortage: Shortage): boolean {
    if (kind === 'nested') return holder.depth === group.depth;
    return shortage === 'pool' || holder.parent === group.parent;
  }

  /** The workers that are ending, and will make room for the group. */
  comingFree(group: SlotHolder, shortage: Shortage): number {
    return [...this.ending].filter((slot) => this.relieves(slot, group, shortage)).length;
  }

  take(group: SlotHolder, kind: Slot['kind']): Slot {
    const slot = { group, kind };
    this.count(slot, 1);
    this.addToOwner(group, 1);
    return slot;
  }

  markEnding(slot: Slot): void {
    if (!this.ending.has(slot)) this.addToOwner(slot.group, -1);
    this.ending.add(slot);
  }

  free(slot: Slot): void {
    this.markEnding(slot);
    this.ending.delete(slot);
    this.count(slot, -1);
  }

  private count({ group, kind }: Slot, change: 1 | -1): void {
    group.slots += change;
    if (kind === 'nested') {
      if (change > 0) this.nestedDepths.add(group.depth);
      else this.nestedDepths.delete(group.depth);
      return;
    }
    this.counted += change;
    this.perProgram.set(group.parent, (this.perProgram.get(group.parent) ?? 0) + change);
  }

  private addToOwner({ owner }: SlotHolder, change: number): void {
    const workers = this.workersOf(owner) + change;
    if (workers > 0) this.perOwner.set(owner, workers);
    else this.perOwner.delete(owner);
  }
}
