import { recordError, type Span } from '../../observability/tracing/span';
import { NoWorkerError } from '../sandbox.errors';
import type { Lease } from './worker-group';

/** Records a call's time in the queue, and the part of it in which its worker was starting. */
export async function traceWait(call: Span, served: Promise<Lease>): Promise<Lease> {
  const queuedAt = performance.now();
  const queue = call.child('queue', { startedAt: queuedAt });
  try {
    const lease = await served;
    const { launchedAt, readyAt, isFork } = lease.pooled;
    if (readyAt > queuedAt) {
      // It may have been launched for an earlier call.
      const startedAt = Math.max(launchedAt, queuedAt);
      const attributes = { 'mcp_box.worker.forked': isFork };
      call.child('start worker', { startedAt, attributes }).end(readyAt);
    }
    return lease;
  } catch (error) {
    recordError(queue, error);
    if (!(error instanceof NoWorkerError)) {
      const start = call.child('start worker', { startedAt: queuedAt });
      recordError(start, error);
      start.end();
    }
    throw error;
  } finally {
    queue.end();
  }
}
