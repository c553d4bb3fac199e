import { CANCELLED } from '../../common/tool-error';
import { GuestError, GuestRpcError, NotStartedError } from '../sandbox.errors';
import { RequestBatch } from './batching';
import { callTimer } from './call-timer';
import type { Answer, PendingRequest } from './guest-message';
import { NOT_STARTED, type RequestTracker, type TrackedWorker } from './request-tracker';

/** From guest/box_fresh/gate.py: the sandbox is no longer fresh, and will start nothing more. */
const RETIRING = -32003;

/** Requests that run one at a time. Cancelling the running one kills the worker. */
export class SerialRequests implements RequestTracker {
  private readonly batch: RequestBatch;
  private callTimer?: NodeJS.Timeout;

  constructor(private readonly worker: TrackedWorker) {
    this.batch = new RequestBatch(worker.guest.channel, this.stopIfCancelled);
  }

  send(request: PendingRequest, method: string, params: object): void {
    request.call?.context.signal.addEventListener('abort', this.stopIfCancelled);
    this.batch.send(request, method, params);
    if (this.batch.length === 1) this.beginFirst();
  }

  running(tag: unknown): PendingRequest | undefined {
    const { first } = this.batch;
    return first?.id === tag ? first : undefined;
  }

  onAnswer(answer: Answer, characters: number): boolean {
    const isDue = this.running(answer.id) !== undefined;
    if (answer.kind === 'error' && answer.code === NOT_STARTED) {
      // Usually the request has been requeued already.
      if (isDue) this.finishFirst()?.reject(new NotStartedError());
      else this.worker.throttle.charge(characters);
      return true;
    }
    const isFresh = this.worker.program.policy.isolation === 'fresh';
    if (isFresh && answer.kind === 'error' && answer.code === RETIRING) {
      this.batch.rejectThoseBehind(new NotStartedError());
      this.finishFirst()?.reject(new NotStartedError());
      this.worker.kill(answer.message);
      return true;
    }
    if (!isDue) return false;
    if (answer.kind === 'result') this.finishFirst()?.resolve(answer.result);
    else this.finishFirst()?.reject(new GuestRpcError(answer.message, answer.code));
    return true;
  }

  /** If other calls may have started, the worker is kept alive for them. */
  refuseResult(reason: string): void {
    if (this.batch.length > 1) this.finishFirst()?.reject(new GuestError(reason));
    else this.worker.kill(reason);
  }

  onChannelClosed(): void {
    this.batch.rejectThoseBehind(new NotStartedError());
  }

  rejectAll(error: GuestError): void {
    this.batch.rejectThoseBehind(error);
    this.finishFirst()?.reject(error);
  }

  private beginFirst(): void {
    const { worker } = this;
    const call = this.batch.first?.call;
    if (!call) return;
    worker.output.beginCall(call);
    this.callTimer = callTimer(call.context, worker.callSeconds, () =>
      worker.kill(worker.timedOut),
    );
  }

  private finishFirst(): PendingRequest | undefined {
    const request = this.batch.takeFirst();
    if (!request) return undefined;
    clearTimeout(this.callTimer);
    request.relay?.finish();
    this.worker.output.flush();
    if (this.batch.first) this.beginFirst();
    return request;
  }

  // In a batch this waits until the other calls are requeued, as they may be starting right now.
  private readonly stopIfCancelled = (): void => {
    const cancelled = this.batch.first?.call?.context.signal.aborted;
    if (cancelled && this.batch.length === 1) this.worker.kill(CANCELLED);
  };
}
