import { CANCELLED } from '../../common/tool-error';
import type { Limits } from '../../config/limit';
import { type GuestProcess, type Program, UNDELIVERED } from '../program';
import { GuestError, GuestRpcError, NotStartedError } from '../sandbox.errors';
import { type Answer, type PendingRequest, writeMessage } from './guest-message';
import { Worker } from './worker';

/** For a call to end once it is cancelled, and for a lifespan to end once its worker is stopped. */
const GRACE_MS = 2000;
const REPLACED =
  'The server was restarted, as another of its calls would not stop. This call may have run in part.';

interface Running {
  readonly request: PendingRequest;
  timer?: NodeJS.Timeout;
  /** Why it was told to stop. */
  stopped?: string;
}

/** The worker of a file that imports `mcp` or `fastmcp`. It runs calls side by side. */
export class LibraryWorker extends Worker {
  private readonly requests = new Map<unknown, Running>();
  private stopping = 0;

  constructor(
    program: Program,
    guest: GuestProcess,
    limits: Limits,
    private readonly duplex: boolean,
  ) {
    super(program, guest, limits);
  }

  /** Not while a call has yet to stop: the worker may be about to be replaced. */
  get accepting(): boolean {
    return this.usable && this.stopping === 0;
  }

  override stop(reason: string): void {
    if (this.failure !== undefined) return;
    if (!this.usable || !this.duplex || this.requests.size > 0) return this.kill(reason);
    this.failure = reason;
    this.guest.channel.end();
    const timer = setTimeout(() => this.kill(reason), GRACE_MS);
    void this.guest.ended.then(() => clearTimeout(timer));
  }

  protected send(request: PendingRequest, method: string, params: object): void {
    const { id, call } = request;
    const running: Running = { request };
    this.requests.set(id, running);
    if (call) {
      this.output.beginCall(call);
      running.timer = setTimeout(() => this.cancel(id, this.timedOut), this.callSeconds * 1000);
      call.context.signal.addEventListener('abort', () => this.cancel(id, CANCELLED));
    }
    const capabilities = call?.context.ask ? call.context.clientCapabilities : {};
    writeMessage(this.guest.channel, { id, method, params, capabilities });
  }

  protected running(tag: unknown): PendingRequest | undefined {
    const running = this.requests.get(tag);
    return running?.stopped === undefined ? running?.request : undefined;
  }

  protected onAnswer(answer: Answer): boolean {
    const running = this.finish(answer.id);
    if (!running) return false;
    const { request, stopped } = running;
    if (stopped !== undefined) request.reject(new GuestError(stopped));
    else if (answer.kind === 'result') request.resolve(answer.result);
    else if (answer.data === UNDELIVERED) request.reject(new NotStartedError());
    else request.reject(new GuestRpcError(answer.message, answer.code, answer.data));
    return true;
  }

  protected refuseResult(reason: string, id?: unknown): void {
    const running = this.finish(id);
    if (running) running.request.reject(new GuestError(reason));
    else this.kill(reason);
  }

  /** A library lets a tool return anything, and that does not affect the other calls. */
  protected onInvalidResult(): void {}

  protected rejectAll(error: GuestError): void {
    for (const [id, { request, stopped }] of this.requests) {
      this.finish(id);
      request.reject(stopped === undefined ? error : new GuestError(stopped));
    }
  }

  /** The guest answers a cancelled call once its work has ended. */
  private cancel(id: number, reason: string): void {
    const running = this.requests.get(id);
    if (!running || running.stopped !== undefined) return;
    running.stopped = reason;
    this.stopping++;
    // A tool that is blocked in `box.call` can stop only once that returns.
    running.request.call?.context.nested?.cancelAll();
    if (!this.duplex) return this.kill(REPLACED);
    const params = { requestId: id };
    writeMessage(this.guest.channel, { method: 'notifications/cancelled', params });
    clearTimeout(running.timer);
    this.awaitStop(running);
  }

  /** An earlier call may be blocking the event loop, so the worker is not killed while one runs. */
  private awaitStop(running: Running): void {
    running.timer = setTimeout(() => {
      const oldest = [...this.requests.values()].find(({ stopped }) => stopped === undefined);
      if (oldest && oldest.request.id < running.request.id) this.awaitStop(running);
      else this.kill(REPLACED);
    }, GRACE_MS);
  }

  private finish(id: unknown): Running | undefined {
    const running = this.requests.get(id);
    if (!running) return undefined;
    this.requests.delete(id);
    clearTimeout(running.timer);
    if (running.stopped !== undefined) this.stopping--;
    running.request.relay?.finish();
    this.output.expect(running.request);
    this.output.flush();
    return running;
  }
}
