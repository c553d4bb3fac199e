import type { Duplex } from 'node:stream';
import { NotStartedError } from '../sandbox.errors';
import { type PendingRequest, writeMessage } from './guest-message';
import { monotonicMs } from './request-tracker';

/** A request that is queued behind another in a batch must start within this time of being sent. */
const START_WITHIN_MS = 20;
const MAX_BATCH_CALLS = 32;
const MAX_BATCH_MS = 5;

/** Calls to fast tools are sent in batches, which saves context switches. A requeue pauses that. */
export function batchSize(typicalCallMs: number, callsSinceRequeue: number): number {
  if (callsSinceRequeue < MAX_BATCH_CALLS) return 1;
  return Math.max(1, Math.min(MAX_BATCH_CALLS, Math.floor(MAX_BATCH_MS / typicalCallMs)));
}

/**
 * The requests that a guest has yet to answer. It works on the first, and the others carry a start
 * deadline. After the deadline the guest will not start them, so they can safely be sent to another
 * worker.
 */
export class RequestBatch {
  private readonly requests: PendingRequest[] = [];
  private startBy?: number;
  private requeueTimer?: NodeJS.Timeout;

  constructor(
    private readonly channel: Duplex,
    private readonly onRequeue: () => void,
  ) {}

  get first(): PendingRequest | undefined {
    return this.requests[0];
  }

  get length(): number {
    return this.requests.length;
  }

  send(request: PendingRequest, method: string, params: object): void {
    if (this.requests.push(request) > 1 && this.startBy === undefined) {
      this.startBy = monotonicMs() + START_WITHIN_MS;
      this.scheduleRequeue(this.startBy);
    }
    writeMessage(this.channel, { id: request.id, method, params, startBy: this.startBy });
  }

  takeFirst(): PendingRequest | undefined {
    if (this.requests.length === 1) {
      clearTimeout(this.requeueTimer);
      this.startBy = undefined;
    }
    return this.requests.shift();
  }

  /** Rejects all but the first. */
  rejectThoseBehind(error: Error): void {
    for (const request of this.requests.splice(1)) request.reject(error);
  }

  private scheduleRequeue(startBy: number): void {
    const requeue = (wasLate: boolean): void => {
      if (this.startBy !== startBy) return;
      if (!wasLate || this.channel.isPaused()) return this.scheduleRequeue(startBy);
      this.rejectThoseBehind(new NotStartedError());
      this.onRequeue();
    };
    // The guest answers a request before it checks the next one's deadline. So once the deadline
    // has passed and its answers have been read, only the first request can have started.
    this.requeueTimer = setTimeout(
      () => setImmediate(requeue, monotonicMs() > startBy),
      Math.max(0, startBy - monotonicMs()) + 1,
    );
  }
}
