import type { CallToolResult } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallContext } from '../../common/call-context';
import { type Limits, quoteLimit } from '../../config/limit';
import type { GuestProcess } from '../backends/sandbox-backend';
import type { Program } from '../program';
import { normaliseSource } from '../source/normalise-source';
import { parseGuestMessage, toCallToolResult } from './guest-message';
import { GuestOutput } from './guest-output';
import { LineSplitter } from './line-splitter';
import { NotificationRelay } from './notification-relay';
import { CANCELLED, GuestError, NotStartedError } from './pool.errors';
import { printable } from './printable';
import { type PendingRequest, RequestLine } from './request-line';
import { Throttle } from './throttle';

/** Room for the JSON-RPC members around a result. */
const ENVELOPE_BYTES = 64;
/** The channel, the output and the process end in any order; this long, each awaits the others. */
const ENDING_GRACE_MS = 1000;

const logger = new Logger('Tool');

/** One guest, which runs one call at a time. A guest that breaks a limit or the protocol is killed. */
export class Worker {
  /** Resolves once the guest's processes are gone. */
  readonly ended: Promise<unknown>;
  private readonly output: GuestOutput;
  private readonly throttle: Throttle;
  private readonly line: RequestLine;
  /** One timer for all calls, as restarting it is cheaper than making another. */
  private callTimer?: NodeJS.Timeout;
  private lastId = 0;
  private importTimer?: NodeJS.Timeout;
  private channelOpen = true;
  private failure?: string;

  constructor(
    private readonly program: Program,
    private readonly guest: GuestProcess,
    private readonly limits: Limits,
  ) {
    this.output = new GuestOutput(program.name, guest, (line) =>
      logger.log(program.mask?.text(line) ?? line),
    );
    this.throttle = new Throttle(guest.channel);
    this.line = new RequestLine(guest.channel, this.stopIfCancelled);
    this.ended = guest.ended.then((how) => this.onEnded(how));

    const tooLarge = `The tool's result is larger than ${quoteLimit(limits, 'resultBytes')}.`;
    const lines = new LineSplitter(
      limits.resultBytes + ENVELOPE_BYTES,
      (line) => {
        if (this.failure === undefined) this.onLine(line);
      },
      () => this.refuseResult(tooLarge),
    );
    guest.channel.on('data', (chunk: Buffer) => {
      if (this.failure === undefined) lines.push(chunk);
    });
    for (const event of ['end', 'error']) guest.channel.on(event, () => this.onChannelClosed());
  }

  get usable(): boolean {
    return this.channelOpen && this.failure === undefined;
  }

  private get callSeconds(): number {
    return this.program.policy.timeout ?? this.limits.callSeconds;
  }

  async load(): Promise<void> {
    this.importTimer = setTimeout(this.onImportTimeout, this.limits.importSeconds * 1000);
    await this.request('box/load', {
      name: this.program.name,
      code: normaliseSource(this.program.code),
    });
  }

  /** Shares the time allowed for the import with `load`. */
  async listTools(): Promise<unknown[]> {
    const { tools } = await this.request('tools/list', {});
    if (!Array.isArray(tools)) throw new GuestError("The tool's process sent no list of tools.");
    return tools as unknown[];
  }

  /** Rejects with `NotStartedError` where it was sent behind a call that took long or crashed. */
  async call(tool: string, args: unknown, context: CallContext): Promise<CallToolResult> {
    if (context.cancellation.cancelled) throw new GuestError(CANCELLED);
    const params = { name: tool, arguments: args, _meta: { progressToken: this.lastId + 1 } };
    context.cancellation.addListener(this.stopIfCancelled);
    const answer = await this.request('tools/call', params, { tool, context });
    try {
      return toCallToolResult(answer);
    } catch (error) {
      // The runner did not write this, so it may still be busy with the call.
      this.kill((error as GuestError).message);
      throw error;
    }
  }

  /** Every request that is under way fails with the reason. */
  kill(reason: string): void {
    this.failure ??= reason;
    this.guest.kill();
    clearTimeout(this.importTimer);
    clearTimeout(this.callTimer);
    this.line.rejectThoseBehind(new GuestError(this.failure));
    this.finishFirst()?.reject(new GuestError(this.failure));
  }

  private request(
    method: string,
    params: object,
    call?: PendingRequest['call'],
  ): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      if (this.failure !== undefined) throw new GuestError(this.failure);
      this.line.send({ id: ++this.lastId, resolve, reject, call }, method, params);
      if (this.line.length === 1) this.beginFirst();
    });
  }

  private beginFirst(): void {
    const call = this.line.first?.call;
    if (!call) return;
    this.output.beginCall(call.tool);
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

  private onLine(text: string): void {
    const message = parseGuestMessage(text, this.limits.depth);
    const id = this.line.first?.id;
    if (message.kind === 'notification') {
      this.onNotification(message.method, message.params, text.length);
    } else if (message.kind === 'not started') {
      // Usually the request has been recalled already.
      if (message.id === id) this.finishFirst()?.reject(new NotStartedError());
      else this.throttle.charge(text.length);
    } else if (message.kind === 'too deep') {
      const limit = quoteLimit(this.limits, 'depth');
      this.refuseResult(`The tool's result is nested deeper than ${limit}.`);
    } else if (!('id' in message) || id === undefined || message.id !== id) {
      const excerpt = printable(text.slice(0, 200));
      this.kill(`The tool's process was stopped, as it sent this instead of an answer: ${excerpt}`);
    } else if (message.kind === 'result') {
      this.finishFirst()?.resolve(message.result);
    } else {
      this.finishFirst()?.reject(new GuestError(message.message));
    }
  }

  /** Where other calls may have started, the worker lives on for their sake. */
  private refuseResult(reason: string): void {
    if (this.line.length > 1) this.finishFirst()?.reject(new GuestError(reason));
    else this.kill(reason);
  }

  private onNotification(method: string, params: unknown, characters: number): void {
    const request = this.line.first;
    // A thread may outlive its call; nobody is left to hear it.
    if (request?.call) request.relay ??= new NotificationRelay(request.call.context, request.id);
    if (!request?.relay?.relay(method, params, characters)) this.throttle.charge(characters);
  }

  // While others are in the line this waits for their recall, as they may be starting right now.
  private readonly stopIfCancelled = (): void => {
    const cancelled = this.line.first?.call?.context.cancellation.cancelled;
    if (cancelled && this.line.length === 1) this.kill(CANCELLED);
  };

  private readonly onCallTimeout = (): void => {
    if (!this.line.first) return;
    const limit = this.program.policy.timeout
      ? "the policy's timeout"
      : quoteLimit(this.limits, 'callSeconds');
    this.kill(`The call timed out after ${this.callSeconds} s and was stopped (${limit}).`);
  };

  private readonly onImportTimeout = (): void => {
    if (!this.line.first || this.line.first.call) return;
    const limit = quoteLimit(this.limits, 'importSeconds');
    this.kill(
      this.withStderr(`The import timed out after ${this.limits.importSeconds} s (${limit}).`),
    );
  };

  private onChannelClosed(): void {
    this.channelOpen = false;
    // Every answer has been read, so only the first request can have started.
    this.line.rejectThoseBehind(new NotStartedError());
    const reason = "The tool's process closed its connection to the server, and was stopped.";
    const timer = setTimeout(() => this.kill(reason), ENDING_GRACE_MS);
    void this.guest.ended.then(() => clearTimeout(timer));
  }

  private async onEnded(how: string): Promise<void> {
    this.channelOpen = false;
    await Promise.race([this.output.drained, sleep(ENDING_GRACE_MS, undefined, { ref: false })]);
    if (this.failure === undefined) logger.warn(printable(`${this.program.name}: a worker ${how}`));
    this.kill(this.withStderr(`The tool's process ${how}.`));
    for (const stream of [this.guest.channel, this.guest.stdout, this.guest.stderr])
      stream.destroy();
  }

  private withStderr(message: string): string {
    const tail = this.output.stderrTail;
    return tail ? `${message} Its last output on stderr:\n${tail}` : message;
  }
}
