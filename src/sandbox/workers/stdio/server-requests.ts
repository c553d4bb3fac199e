import { CANCELLED } from '../../../common/tool-error';
import { GuestError, GuestRpcError } from '../../sandbox.errors';
import { type Answer, type Call, type PendingRequest, writeMessage } from '../guest-message';
import type { TrackedWorker } from '../request-tracker';

/** The minimum time that a server gets to answer a ping after a call was stopped. */
const PING_GRACE_MS = 2000;
/** Many servers never answer a cancelled request, so only the latest are remembered by id. */
const MAX_STOPPED = 1000;
const STUCK = 'The server was stopped, because it did not answer a ping after a call was stopped.';

type Owner = Pick<TrackedWorker, 'guest' | 'callSeconds' | 'timedOut' | 'kill'>;

interface OpenRequest {
  readonly request: PendingRequest;
  readonly sentAt: number;
  timer?: NodeJS.Timeout;
}

/** The requests that a stdio server has yet to answer. One that is stopped fails at once. */
export class ServerRequests {
  private readonly open = new Map<unknown, OpenRequest>();
  /** The caller of each request that was stopped, on which the server may still be working. */
  private readonly stopped = new Map<unknown, string>();
  /** How many open and stopped requests each caller has. */
  private readonly unanswered = new Map<string, number>();
  private readonly pings = new Map<unknown, NodeJS.Timeout>();

  constructor(
    private readonly worker: Owner,
    private readonly nextId: () => number,
  ) {}

  get size(): number {
    return this.open.size;
  }

  /** Whether the server may be working for more than one caller. */
  get hasSeveralCallers(): boolean {
    return this.unanswered.size > 1;
  }

  /** Oldest first. */
  get all(): PendingRequest[] {
    return [...this.open.values()].map(({ request }) => request);
  }

  get(id: unknown): PendingRequest | undefined {
    return this.open.get(id)?.request;
  }

  send(request: PendingRequest, method: string, params: object): void {
    const { worker } = this;
    const { id, call } = request;
    const open: OpenRequest = { request, sentAt: performance.now() };
    this.open.set(id, open);
    if (call) {
      this.count(callerOf(call), 1);
      worker.guest.expectCalls?.(this.open.size);
      open.timer = setTimeout(() => this.stop(id, worker.timedOut), worker.callSeconds * 1000);
      call.context.signal.addEventListener('abort', () => this.stop(id, CANCELLED));
    }
    writeMessage(worker.guest.channel, { id, method, params });
  }

  /** Returns false if the answer was unexpected. */
  onAnswer(answer: Answer): boolean {
    const request = this.take(answer.id);
    if (!request) return this.onLateAnswer(answer.id);
    if (request.call) this.count(callerOf(request.call), -1);
    if (answer.kind === 'result') request.resolve(answer.result);
    else request.reject(new GuestRpcError(answer.message, answer.code, answer.data));
    return true;
  }

  rejectAll(reason: string): void {
    for (const timer of this.pings.values()) clearTimeout(timer);
    for (const id of this.open.keys()) this.take(id)?.reject(new GuestError(reason));
  }

  /** The process keeps running, unless it has not answered a ping by the call's deadline. */
  private stop(id: number, reason: string): void {
    const { worker } = this;
    const open = this.open.get(id);
    if (!open?.request.call) return;
    this.take(id)?.reject(new GuestError(reason));
    this.stopped.set(id, callerOf(open.request.call));
    if (this.stopped.size > MAX_STOPPED) this.stopped.delete(this.stopped.keys().next().value);

    const { channel } = worker.guest;
    writeMessage(channel, { method: 'notifications/cancelled', params: { requestId: id, reason } });
    if (this.pings.size >= MAX_STOPPED) return;
    const ping = this.nextId();
    const msLeft = open.sentAt + worker.callSeconds * 1000 - performance.now();
    const timer = setTimeout(() => worker.kill(STUCK), Math.max(msLeft, PING_GRACE_MS));
    this.pings.set(ping, timer);
    writeMessage(channel, { id: ping, method: 'ping' });
  }

  private onLateAnswer(id: unknown): boolean {
    const caller = this.stopped.get(id);
    if (caller !== undefined) this.count(caller, -1);
    clearTimeout(this.pings.get(id));
    return this.stopped.delete(id) || this.pings.delete(id);
  }

  private take(id: unknown): PendingRequest | undefined {
    const open = this.open.get(id);
    this.open.delete(id);
    clearTimeout(open?.timer);
    open?.request.relay?.finish();
    return open?.request;
  }

  private count(caller: string, change: 1 | -1): void {
    const count = (this.unanswered.get(caller) ?? 0) + change;
    if (count > 0) this.unanswered.set(caller, count);
    else this.unanswered.delete(caller);
  }
}

export function callerOf({ context }: Call): string {
  return context.caller.id;
}
