import { CANCELLED } from '../../common/tool-error';
import { GuestError, GuestRpcError, NotStartedError } from '../sandbox.errors';
import { RequestBatch } from './batching';
import type { Answer, PendingRequest } from './guest-message';
import { Worker } from './worker';

const NOT_STARTED = -32001;
/** From guest/box_fresh/gate.py: the sandbox is no longer fresh, and will start nothing more. */
const RETIRING = -32003;

/** The worker of a Box-style file. It runs one call at a time, and is killed to stop that call. */
export class SerialWorker extends Worker {
  readonly accepting = false;
  private readonly batch = new RequestBatch(this.guest.channel, () => this.stopIfCancelled());
  private callTimer?: NodeJS.Timeout;

  protected send(request: PendingRequest, method: string, params: object): void {
    request.call?.context.signal.addEventListener('abort', this.stopIfCancelled);
    this.batch.send(request, method, params);
    if (this.batch.length === 1) this.beginFirst();
  }

  protected running(tag: unknown): PendingRequest | undefined {
    const { first } = this.batch;
    return first?.id === tag ? first : undefined;
  }

  protected onAnswer(answer: Answer, characters: number): boolean {
    const isDue = this.running(answer.id) !== undefined;
    if (answer.kind === 'error' && answer.code === NOT_STARTED) {
      // Usually the request has been requeued already.
      if (isDue) this.finishFirst()?.reject(new NotStartedError());
      else this.throttle.charge(characters);
      return true;
    }
    const isFresh = this.program.policy.isolation === 'fresh';
    if (isFresh && answer.kind === 'error' && answer.code === RETIRING) {
      this.batch.rejectThoseBehind(new NotStartedError());
      this.finishFirst()?.reject(new NotStartedError());
      this.kill(answer.message);
      return true;
    }
    if (!isDue) return false;
    if (answer.kind === 'result') this.finishFirst()?.resolve(answer.result);
    else this.finishFirst()?.reject(new GuestRpcError(answer.message, answer.code));
    return true;
  }

  /** Where other calls may have started, the worker lives on for their sake. */
  protected refuseResult(reason: string): void {
    if (this.batch.length > 1) this.finishFirst()?.reject(new GuestError(reason));
    else this.kill(reason);
  }

  /** The runner did not write that result, so it may still be busy with the call. */
  protected onInvalidResult(reason: string): void {
    this.kill(reason);
  }

  protected rejectAll(error: GuestError): void {
    this.batch.rejectThoseBehind(error);
    this.finishFirst()?.reject(error);
  }

  protected override onChannelClosed(): void {
    super.onChannelClosed();
    // Every answer has been read, so only the first request can have started.
    this.batch.rejectThoseBehind(new NotStartedError());
  }

  private beginFirst(): void {
    const call = this.batch.first?.call;
    if (!call) return;
    this.output.beginCall(call);
    this.callTimer = setTimeout(() => this.kill(this.timedOut), this.callSeconds * 1000);
  }

  private finishFirst(): PendingRequest | undefined {
    const request = this.batch.takeFirst();
    if (!request) return undefined;
    clearTimeout(this.callTimer);
    request.relay?.finish();
    this.output.flush();
    if (this.batch.first) this.beginFirst();
    return request;
  }

  // In a batch this waits until the other calls are requeued, as they may be starting right now.
  private readonly stopIfCancelled = (): void => {
    const cancelled = this.batch.first?.call?.context.signal.aborted;
    if (cancelled && this.batch.length === 1) this.kill(CANCELLED);
  };
}
