import { CANCELLED } from '../../common/tool-error';
import { normaliseSource } from '../../tools/sources/file/normalise-source';
import { ErrorAnswer, GuestError, NotStartedError } from '../pool/pool.errors';
import { RequestLine } from './batching';
import type { Answer } from './guest-message';
import type { PendingRequest } from './pending-request';
import { Worker } from './worker';

const NOT_STARTED = -32001;
/** From guest/box_fresh/gate.py: the sandbox is no longer fresh, and will start nothing more. */
const RETIRING = -32003;

/** The worker of a Box-style file. It runs one call at a time, and is killed to stop that call. */
export class SerialWorker extends Worker {
  readonly accepting = false;
  private readonly line = new RequestLine(this.guest.channel, () => this.stopIfCancelled());
  /** One timer for all calls, as restarting it is cheaper than making another. */
  private callTimer?: NodeJS.Timeout;

  async load(): Promise<void> {
    const { name, code } = this.program;
    await this.importStep('box/load', {
      name,
      code: normaliseSource(code),
      boxCallLimit: this.boxCallLimit,
    });
  }

  protected send(request: PendingRequest, method: string, params: object): void {
    request.call?.context.signal.addEventListener('abort', this.stopIfCancelled);
    this.line.send(request, method, params);
    if (this.line.length === 1) this.beginFirst();
  }

  protected running(tag: unknown): PendingRequest | undefined {
    const { first } = this.line;
    return first?.id === tag ? first : undefined;
  }

  protected onAnswer(answer: Answer, characters: number): boolean {
    const isDue = this.running(answer.id) !== undefined;
    if (answer.kind === 'error' && answer.code === NOT_STARTED) {
      // Usually the request has been recalled already.
      if (isDue) this.finishFirst()?.reject(new NotStartedError());
      else this.throttle.charge(characters);
      return true;
    }
    if (
      answer.kind === 'error' &&
      answer.code === RETIRING &&
      this.program.policy.isolation === 'fresh'
    ) {
      this.line.rejectThoseBehind(new NotStartedError());
      this.finishFirst()?.reject(new NotStartedError());
      this.kill(answer.message);
      return true;
    }
    if (!isDue) return false;
    if (answer.kind === 'result') this.finishFirst()?.resolve(answer.result);
    else this.finishFirst()?.reject(new ErrorAnswer(answer.message, answer.code));
    return true;
  }

  /** Where other calls may have started, the worker lives on for their sake. */
  protected refuseResult(reason: string): void {
    if (this.line.length > 1) this.finishFirst()?.reject(new GuestError(reason));
    else this.kill(reason);
  }

  /** The runner did not write it, so it may still be busy with the call. */
  protected onInvalidResult(reason: string): void {
    this.kill(reason);
  }

  protected rejectAll(error: GuestError): void {
    clearTimeout(this.callTimer);
    this.line.rejectThoseBehind(error);
    this.finishFirst()?.reject(error);
  }

  protected override onChannelClosed(): void {
    super.onChannelClosed();
    // Every answer has been read, so only the first request can have started.
    this.line.rejectThoseBehind(new NotStartedError());
  }

  private beginFirst(): void {
    const call = this.line.first?.call;
    if (!call) return;
    this.output.beginCall(call);
    this.callTimer =
      this.callTimer?.refresh() ?? setTimeout(this.onCallTimeout, this.callSeconds * 1000);
  }

  private finishFirst(): PendingRequest | undefined {
    const request = this.line.takeFirst();
    if (!request) return undefined;
    request.relay?.finish();
    this.output.flush();
    if (this.line.first) this.beginFirst();
    return request;
  }

  // While others are in the line this waits for their recall, as they may be starting right now.
  private readonly stopIfCancelled = (): void => {
    const cancelled = this.line.first?.call?.context.signal.aborted;
    if (cancelled && this.line.length === 1) this.kill(CANCELLED);
  };

  private readonly onCallTimeout = (): void => {
    if (this.line.first) this.kill(this.timedOut);
  };
}
