import type { CallToolResult } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { isObject } from '../../common/is-object';
import { CANCELLED } from '../../common/tool-error';
import { within } from '../../common/within';
import { type Limits, quoteLimit } from '../../config/limit';
import type { Entrypoint, GuestProcess, Program, SandboxCall } from '../program';
import { GuestError } from '../sandbox.errors';
import {
  type Answer,
  type Call,
  type GuestRequest,
  parseGuestMessage,
  type PendingRequest,
  toCallToolResult,
} from './guest-message';
import { GuestOutput, printable, Throttle } from './guest-output';
import { boxCallLimit, GuestRequests } from './guest-requests';
import { LineSplitter } from './line-splitter';
import { NotificationRelay } from './notification-relay';

/** Room for the JSON-RPC members around a result. */
const ENVELOPE_BYTES = 64;
/** The channel, the output and the process end in any order. Each waits this long for the others. */
const EXIT_GRACE_MS = 1000;

const logger = new Logger('Tool');

/** One guest, of either kind. A guest that breaks a limit or the protocol is killed. */
export abstract class Worker {
  /** Resolves once the guest's processes are gone. */
  readonly ended: Promise<unknown>;
  /** What the file's server says that it offers, once it is loaded. */
  capabilities: Record<string, unknown> = { tools: {} };
  protected readonly output: GuestOutput;
  protected readonly throttle: Throttle;
  private readonly resultLimit: { readonly bytes: number; readonly refusal: string };
  protected failure?: string;
  private readonly guestRequests: GuestRequests;
  private lastId = 0;
  private importTimer?: NodeJS.Timeout;
  private importSteps = 0;
  private channelOpen = true;

  constructor(
    protected readonly program: Program,
    protected readonly guest: GuestProcess,
    private readonly limits: Limits,
  ) {
    const callOf = (tag: unknown): Call | undefined => this.running(tag)?.call;
    const { name, mask } = program;
    this.output = new GuestOutput(name, guest, (line) => logger.log(line), mask, callOf);
    this.throttle = new Throttle(guest.channel);
    this.guestRequests = new GuestRequests(this, guest.channel, callOf, limits);
    this.ended = guest.ended.then((how) => this.onEnded(how));

    this.resultLimit = {
      bytes: limits.resultBytes + ENVELOPE_BYTES,
      refusal: `The tool's result is larger than ${quoteLimit(limits, 'resultBytes')}.`,
    };
    const lines = new LineSplitter(
      this.resultLimit.bytes,
      (line) => this.onLine(line),
      () => this.refuseResult(this.resultLimit.refusal),
    );
    guest.channel.on('data', (chunk: Buffer) => {
      if (this.failure === undefined) lines.push(chunk);
    });
    for (const event of ['end', 'error']) guest.channel.on(event, () => this.onChannelClosed());
  }

  get usable(): boolean {
    return this.channelOpen && this.failure === undefined;
  }

  /** Whether it may be given a call beside those that it runs. */
  abstract get accepting(): boolean;

  async load({ method, params }: Entrypoint): Promise<void> {
    const { capabilities } = await this.importStep(method, {
      ...params,
      resultLimit: this.resultLimit,
      // Its absence tells the guest that it has no grants.
      boxCallLimit: this.program.policy.grants && boxCallLimit(this.limits),
    });
    if (isObject(capabilities)) this.capabilities = capabilities;
  }

  /** One step of an import. All of them share the time allowed for it. */
  async importStep(method: string, params: object): Promise<Record<string, unknown>> {
    this.importTimer ??= setTimeout(this.onImportTimeout, this.limits.importSeconds * 1000);
    this.importSteps++;
    try {
      return await this.enqueue(method, params);
    } finally {
      this.importSteps--;
    }
  }

  /** Rejects with `NotStartedError` where it never ran, and may go to another worker. */
  request(method: string, params: object, call: Call): Promise<Record<string, unknown>> {
    // A call's id is its progress token too.
    return this.enqueue(method, { _meta: { progressToken: this.lastId + 1 }, ...params }, call);
  }

  /** Like `request`, and checks the result. */
  async call(tool: string, args: unknown, context: SandboxCall): Promise<CallToolResult> {
    const params = { name: tool, arguments: args };
    const answer = await this.request('tools/call', params, { label: tool, context });
    try {
      return toCallToolResult(answer);
    } catch (error) {
      this.onInvalidResult((error as GuestError).message);
      throw error;
    }
  }

  /** Like `kill`, but a guest that has something to tidy up may do so first. */
  stop(reason: string): void {
    this.kill(reason);
  }

  /** Every request that is under way fails with the reason. */
  kill(reason: string): void {
    this.failure ??= reason;
    this.guest.kill();
    clearTimeout(this.importTimer);
    this.rejectAll(new GuestError(this.failure));
  }

  protected abstract send(request: PendingRequest, method: string, params: object): void;

  /** The running request that a guest's message says it belongs to. */
  protected abstract running(tag: unknown): PendingRequest | undefined;

  /** Returns false where no such answer was due. */
  protected abstract onAnswer(answer: Answer, characters: number): boolean;

  /** The id is absent where the answer could not be read. */
  protected abstract refuseResult(reason: string, id?: unknown): void;

  protected abstract onInvalidResult(reason: string): void;

  protected abstract rejectAll(error: GuestError): void;

  protected get callSeconds(): number {
    return this.program.policy.timeout ?? this.limits.callSeconds;
  }

  protected get timedOut(): string {
    const limit = this.program.policy.timeout
      ? "the policy's timeout"
      : quoteLimit(this.limits, 'callSeconds');
    return `The call timed out after ${this.callSeconds} s and was stopped (${limit}).`;
  }

  protected onChannelClosed(): void {
    this.channelOpen = false;
    const reason = "The tool's process closed its connection to the server, and was stopped.";
    const timer = setTimeout(() => this.kill(reason), EXIT_GRACE_MS);
    void this.guest.ended.then(() => clearTimeout(timer));
  }

  private enqueue(method: string, params: object, call?: Call): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      if (call?.context.signal.aborted) throw new GuestError(CANCELLED);
      if (this.failure !== undefined) throw new GuestError(this.failure);
      const request = { id: ++this.lastId, resolve, reject, call };
      this.output.expect(request);
      this.send(request, method, params);
    });
  }

  private onLine(text: string): void {
    if (this.failure !== undefined) return;
    const message = parseGuestMessage(text, this.limits.depth);
    switch (message.kind) {
      case 'notification':
        return this.onNotification(message, text.length);
      case 'request':
        this.throttle.charge(text.length);
        return void this.guestRequests.answer(message);
      case 'too deep': {
        const limit = quoteLimit(this.limits, 'depth');
        return this.refuseResult(`The tool's result is nested deeper than ${limit}.`, message.id);
      }
      case 'result':
      case 'error':
        if (this.onAnswer(message, text.length)) return;
    }
    const excerpt = printable((this.program.mask?.text(text) ?? text).slice(0, 200));
    this.kill(`The tool's process was stopped, as it sent this instead of an answer: ${excerpt}`);
  }

  private onNotification({ call, method, params }: GuestRequest, characters: number): void {
    const request = this.running(call);
    // A thread may outlive its call, in which case its notifications are dropped.
    if (request?.call) request.relay ??= new NotificationRelay(request.call.context, request.id);
    if (!request?.relay?.relay(method, params, characters)) this.throttle.charge(characters);
  }

  private readonly onImportTimeout = (): void => {
    if (this.importSteps === 0) return;
    const limit = quoteLimit(this.limits, 'importSeconds');
    const reason = `The import timed out after ${this.limits.importSeconds} s (${limit}).`;
    this.kill(this.withStderr(reason));
  };

  private async onEnded(how: string): Promise<void> {
    this.channelOpen = false;
    await within(EXIT_GRACE_MS, this.output.drained);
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
