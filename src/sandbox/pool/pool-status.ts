import { Injectable } from '@nestjs/common';
import { BackendDefinition } from '../backends/sandbox-backend';
import { CallQueue } from './call-queue';
import { Capacity } from './capacity';
import { PoolMemory } from './pool-memory';
import type { WorkerGroup } from './worker-group';
import { WorkerPool } from './worker-pool';

export interface GroupStatus {
  readonly upload: string;
  /** Absent where all callers share the workers. */
  readonly owner?: string;
  readonly busy: number;
  readonly idle: number;
  readonly starting: number;
  readonly waiting: number;
  readonly bytes: number | null;
}

/** Reads what the pool knows already, when someone asks. Memory is null where the backend measures none. */
@Injectable()
export class PoolStatus {
  constructor(
    private readonly pool: WorkerPool,
    private readonly queue: CallQueue,
    private readonly capacity: Capacity,
    private readonly memory: PoolMemory,
    private readonly backend: BackendDefinition,
  ) {}

  get totals(): { count: number; idle: number; bytes: number | null; limit: number } {
    const { bytes, limit } = this.memory;
    const { idle } = this.pool;
    return { count: this.capacity.workers, idle: idle.size, bytes: this.measured(bytes), limit };
  }

  /** For each call that waits for a worker, by its signal, how many milliseconds it has waited. */
  waits(): Map<AbortSignal, number> {
    const now = performance.now();
    const waiters = [...this.queue.groups].flatMap((group) => group.waiters);
    return new Map(
      waiters.flatMap(({ signal, since }) => (signal ? [[signal, now - since] as const] : [])),
    );
  }

  groups(): GroupStatus[] {
    return [...new Set([...this.pool.groupsWithWorkers, ...this.queue.groups])]
      .filter(({ workers, starting, waiting }) => workers.size + starting + waiting > 0)
      .map((group) => this.statusOf(group));
  }

  private statusOf(group: WorkerGroup): GroupStatus {
    const { workers, idle, starting, waiting } = group;
    const sandboxes = new Set([...workers].map(({ memory }) => memory));
    return {
      upload: group.parent.program.name,
      owner: group.isShared ? undefined : group.owner,
      busy: workers.size - idle.length,
      idle: idle.length,
      starting,
      waiting,
      bytes: this.measured([...sandboxes].reduce((sum, { bytes }) => sum + bytes, 0)),
    };
  }

  private measured(bytes: number): number | null {
    return this.backend.measuresMemory ? Math.round(bytes) : null;
  }
}
