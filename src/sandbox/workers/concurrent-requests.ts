import { CANCELLED } from '../../common/tool-error';
import { UNDELIVERED } from '../program';
import { GuestError, GuestRpcError, NotStartedError } from '../sandbox.errors';
import type { AsyncTools } from './async-tools';
import { callTimer } from './call-timer';
import { type Answer, type PendingRequest, writeMessage } from './guest-message';
import {
  monotonicMs,
  NOT_STARTED,
  type RequestTracker,
  type TrackedWorker,
} from './request-tracker';

/** A call that finds the event loop blocked for this long goes to another worker. */
const START_WITHIN_MS = 50;
/** How often a cancelled call that keeps others waiting is interrupted. */
const INTERRUPT_MS = 100;
/** How long a worker gets after its last call to deal with abandoned requests. */
const LAST_GRACE_MS = 2000;
const REPLACED = 'The worker was replaced, as a cancelled call would not stop.';

export interface ConcurrencyOptions {
  /** How long a cancelled call gets to end. Absent if a busy guest cannot be notified. */
  readonly graceMs?: number;
  /** Absent from a library's server, whose requests all start at once. */
  readonly asyncTools?: AsyncTools;
}

interface OpenRequest {
  readonly request: PendingRequest;
  /**
   * `unstarted`: it starts by `startBy` or never. `stopping`: it was told to stop. The last two
   * have been rejected, and only the guest's answer is due.
   */
  state: 'unstarted' | 'running' | 'stopping' | 'abandoned' | 'requeued';
  readonly startBy?: number;
  stopReason?: string;
  timer?: NodeJS.Timeout;
}

/**
 * Requests that share the guest's event loop, and are cancelled one by one. The guest's halves are
 * box_runner/async_calls.py and box_library/calls.py.
 */
export class ConcurrentRequests implements RequestTracker {
  private readonly open = new Map<unknown, OpenRequest>();
  private readonly counts = { unstarted: 0, running: 0, stopping: 0, abandoned: 0, requeued: 0 };
  private lastStartedTool?: string;
  private requeueTimer?: NodeJS.Timeout;
  private interruptTimer?: NodeJS.Timeout;
  private killTimer?: NodeJS.Timeout;

  constructor(
    private readonly worker: TrackedWorker,
    private readonly options: ConcurrencyOptions,
  ) {}

  get size(): number {
    return this.open.size;
  }

  get runningCount(): number {
    return this.counts.running;
  }

  /** False while the guest has yet to react to something, as its loop may be blocked. */
  get isResponsive(): boolean {
    return this.counts.unstarted + this.counts.running === this.open.size;
  }

  /**
   * Whether a cancelled call failed to stop. If it still runs when the others finish, the worker is
   * killed.
   */
  get isDraining(): boolean {
    return this.counts.abandoned > 0;
  }

  has(id: unknown): boolean {
    return this.open.has(id);
  }

  send(request: PendingRequest, method: string, params: object): void {
    const { worker, options } = this;
    const { id, call } = request;
    const others = this.open.size;
    const startBy = options.asyncTools && others > 0 ? monotonicMs() + START_WITHIN_MS : undefined;
    const open: OpenRequest = { request, startBy, state: startBy ? 'unstarted' : 'running' };
    this.open.set(id, open);
    this.counts[open.state]++;
    if (call) {
      worker.output.beginCall(call, others);
      worker.guest.expectCalls?.(others + 1);
      open.timer = callTimer(call.context, worker.callSeconds, () =>
        this.cancel(id, worker.timedOut),
      );
      call.context.signal.addEventListener('abort', () => this.cancel(id, CANCELLED));
    }
    if (startBy) this.scheduleRequeue(startBy);
    else this.lastStartedTool = call?.label;
    const extras = options.asyncTools
      ? { concurrent: true, startBy }
      : { capabilities: call?.context.ask ? call.context.clientCapabilities : {} };
    writeMessage(worker.guest.channel, { id, method, params, ...extras });
  }

  running(tag: unknown): PendingRequest | undefined {
    const open = this.open.get(tag);
    return open?.state === 'running' ? open.request : undefined;
  }

  /** Returns false if the message was unexpected. */
  onStarted(id: unknown): boolean {
    const open = this.open.get(id);
    if (open?.state !== 'unstarted') return false;
    this.setState(open, 'running');
    this.lastStartedTool = open.request.call?.label;
    this.worker.onChange();
    return true;
  }

  onAnswer(answer: Answer): boolean {
    const open = this.open.get(answer.id);
    if (!open) return false;
    const { request, state, stopReason } = open;
    const { asyncTools } = this.options;
    this.finish(open);
    if (stopReason !== undefined) {
      request.reject(new GuestError(stopReason));
    } else if (answer.kind === 'result') {
      const { blockedMs } = answer;
      if (request.call && blockedMs !== undefined)
        asyncTools?.observe(request.call.label, blockedMs);
      request.resolve(answer.result);
    } else if (answer.data === UNDELIVERED || (asyncTools && answer.code === NOT_STARTED)) {
      request.reject(new NotStartedError());
    } else {
      request.reject(new GuestRpcError(answer.message, answer.code, answer.data));
    }
    if (state === 'abandoned' || state === 'requeued') this.worker.onChange();
    return true;
  }

  refuseResult(reason: string, id?: unknown): void {
    this.onAnswer({ kind: 'error', id, message: reason });
  }

  onChannelClosed(): void {
    this.requeueUnstarted(Infinity);
  }

  rejectAll(error: GuestError): void {
    for (const open of this.open.values()) {
      this.finish(open);
      open.request.reject(open.stopReason === undefined ? error : new GuestError(open.stopReason));
    }
  }

  /**
   * The guest announces a call's start before it checks the deadline. So a call with no
   * announcement by then will never start.
   */
  private scheduleRequeue(startBy: number): void {
    const requeue = (now: number): void => {
      this.requeueTimer = undefined;
      if (!this.worker.guest.channel.isPaused() && this.requeueUnstarted(now)) {
        this.options.asyncTools?.observe(this.lastStartedTool ?? '', START_WITHIN_MS);
      }
      const next = [...this.open.values()].find(({ state }) => state === 'unstarted');
      if (next?.startBy) this.scheduleRequeue(next.startBy);
    };
    // What the guest wrote before that time is read between the timer and the immediate.
    this.requeueTimer ??= setTimeout(
      () => setImmediate(requeue, monotonicMs()),
      Math.max(0, startBy - monotonicMs()) + 1,
    );
  }

  /** Returns whether there were any. */
  private requeueUnstarted(now: number): boolean {
    if (this.mayHaveLostMessages) return false;
    const late = [...this.open.values()].filter(
      ({ state, startBy = Infinity }) => state === 'unstarted' && startBy < now,
    );
    for (const open of late) this.giveUp(open, 'requeued', new NotStartedError());
    return late.length > 0;
  }

  /** A write to a guest that has crashed destroys the channel, with all that was still unread. */
  private get mayHaveLostMessages(): boolean {
    const { channel } = this.worker.guest;
    const error: NodeJS.ErrnoException | null = channel.errored;
    return error !== null && (error.syscall !== 'read' || channel.readableLength > 0);
  }

  /** The guest answers a cancelled call once its work has ended. */
  private cancel(id: number, reason: string): void {
    const open = this.open.get(id);
    if (open?.state !== 'running' && open?.state !== 'unstarted') return;
    const { graceMs } = this.options;
    this.setState(open, 'stopping');
    open.stopReason = reason;
    // A tool that is blocked in `box.call` can stop only once that returns.
    open.request.call?.context.nested?.cancelAll();
    if (graceMs === undefined) return this.worker.kill(reason);
    const message = { method: 'notifications/cancelled', params: { requestId: id } };
    writeMessage(this.worker.guest.channel, message);
    clearTimeout(open.timer);
    open.timer = setTimeout(() => {
      this.giveUp(open, 'abandoned', new GuestError(reason));
      if (this.awaitedCount === 0) this.worker.kill(REPLACED);
    }, graceMs);
    this.interruptTimer ??= setInterval(() => this.interrupt(), INTERRUPT_MS);
  }

  /** A call that blocks the loop cannot read its cancellation, and keeps the others from ending. */
  private interrupt(): void {
    if (this.counts.stopping + this.counts.abandoned === 0) {
      clearInterval(this.interruptTimer);
      this.interruptTimer = undefined;
    } else if (this.counts.running > 0) {
      this.worker.guest.interrupt?.();
    }
  }

  private giveUp(open: OpenRequest, state: 'abandoned' | 'requeued', error: Error): void {
    this.setState(open, state);
    clearTimeout(open.timer);
    open.request.relay?.finish();
    open.request.relay = undefined;
    open.request.reject(error);
    this.killOnceDrained();
  }

  private finish(open: OpenRequest): void {
    const { request } = open;
    this.open.delete(request.id);
    this.counts[open.state]--;
    clearTimeout(open.timer);
    request.relay?.finish();
    this.worker.output.expect(request);
    this.worker.output.flush();
    this.killOnceDrained();
  }

  private killOnceDrained(): void {
    clearTimeout(this.killTimer);
    if (this.open.size === 0 || this.awaitedCount > 0) return;
    this.killTimer = setTimeout(() => this.worker.kill(REPLACED), LAST_GRACE_MS);
  }

  /** The requests that somebody still waits for. */
  private get awaitedCount(): number {
    return this.open.size - this.counts.abandoned - this.counts.requeued;
  }

  private setState(open: OpenRequest, state: OpenRequest['state']): void {
    this.counts[open.state]--;
    this.counts[(open.state = state)]++;
  }
}
