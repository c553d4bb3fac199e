import type { Duplex } from 'node:stream';
import { NotStartedError } from '../pool/pool.errors';
import { LineWriter } from './line-writer';
import type { PendingRequest } from './pending-request';

/** A request that is sent behind another is not started later than this after it was sent. */
const START_WITHIN_MS = 20;

/** The clock of Python's `time.monotonic()`, on Linux. */
function monotonicMs(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/**
 * The requests that a guest has yet to answer. It works on the first; those behind it carry a time
 * by which they must start. Past that time they never will, and are safe to send elsewhere.
 */
export class RequestLine {
  private readonly requests: PendingRequest[] = [];
  private readonly writer: LineWriter;
  private startBy?: number;
  private recallTimer?: NodeJS.Timeout;

  constructor(
    private readonly channel: Duplex,
    private readonly onRecall: () => void,
  ) {
    this.writer = new LineWriter(channel);
  }

  get first(): PendingRequest | undefined {
    return this.requests[0];
  }

  get length(): number {
    return this.requests.length;
  }

  send(request: PendingRequest, method: string, params: object): void {
    if (this.requests.push(request) > 1 && this.startBy === undefined) {
      this.startBy = monotonicMs() + START_WITHIN_MS;
      this.planRecall(this.startBy);
    }
    const message = { id: request.id, method, params, startBy: this.startBy };
    if (this.requests.length > 1) this.writer.soon(message);
    else this.writer.now(message);
  }

  takeFirst(): PendingRequest | undefined {
    if (this.requests.length === 1) {
      clearTimeout(this.recallTimer);
      this.startBy = undefined;
    }
    return this.requests.shift();
  }

  /** Rejects all but the first. */
  rejectThoseBehind(error: Error): void {
    for (const request of this.requests.splice(1)) request.reject(error);
  }

  private planRecall(startBy: number): void {
    const recall = (wasLate: boolean): void => {
      if (this.startBy !== startBy) return;
      if (!wasLate || this.channel.isPaused()) return this.planRecall(startBy);
      this.rejectThoseBehind(new NotStartedError());
      this.onRecall();
    };
    // The guest answers one request before it looks at the clock for the next. So once the time has
    // passed, and after that its answers have been read, only the first can have started.
    this.recallTimer = setTimeout(
      () => setImmediate(recall, monotonicMs() > startBy),
      Math.max(0, startBy - monotonicMs()) + 1,
    );
  }
}
