import { Injectable } from '@nestjs/common';
import { MetricsService } from '../../observability/metrics/metrics.service';
import { CallQueue } from './call-queue';
import { Capacity } from './capacity';
import { PoolMemory } from './pool-memory';
import { WorkerPool } from './worker-pool';

/** What `/metrics` shows of the pool. */
@Injectable()
export class PoolMetrics {
  /** Takes the seconds that one call waited for its worker. */
  readonly observeWait: (seconds: number) => void;

  constructor(
    metrics: MetricsService,
    queue: CallQueue,
    capacity: Capacity,
    memory: PoolMemory,
    pool: WorkerPool,
  ) {
    metrics.gauge('queue_depth', 'Calls that wait for a worker.', () => queue.length);
    this.observeWait = metrics.histogram(
      'queue_wait_seconds',
      'How long calls waited for a worker.',
    );
    metrics.gauge('workers', 'Workers, from their start to their end.', () => capacity.workers);
    metrics.gauge('workers_idle', 'Workers that have no call.', () => pool.idle.size);
    metrics.gauge('workers_memory_bytes', 'Memory of all workers (PSS).', () => memory.bytes);
    metrics.gauge('workers_memory_limit_bytes', 'Memory that workers may use.', () => memory.limit);
  }
}
