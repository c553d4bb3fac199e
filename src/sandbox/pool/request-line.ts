import type { Duplex } from 'node:stream';
import { lineOf } from './guest-message';
import type { PendingRequest } from './pending-request';
import { NotStartedError } from './pool.errors';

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
  private startBy?: number;
  private recallTimer?: NodeJS.Timeout;

  constructor(
    private readonly channel: Duplex,
    private readonly onRecall: () => void,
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
      this.planRecall(this.startBy);
    }
    // The first goes at once, and all behind it in one write.
    if (this.requests.length > 1 && this.channel.writableCorked === 0) {
      this.channel.cork();
      process.nextTick(() => this.channel.uncork());
    }
    this.channel.write(lineOf({ id: request.id, method, params, startBy: this.startBy }));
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
