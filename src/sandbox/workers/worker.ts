import type { CallToolResult } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { CANCELLED } from '../../common/tool-error';
import { within } from '../../common/within';
import { type Limits, quoteLimit } from '../../config/limit';
import { activeSpan } from '../../observability/tracing/span';
import type { GuestProcess, Program, SandboxCall } from '../program';
import { GuestError } from '../sandbox.errors';
import { type Call, type PendingRequest, toCallToolResult } from './guest-message';
import { type GuestOutput, printable } from './guest-output';
import { FileDelivery, type Inbox } from './inbox';
import { type Listings, readListings } from './listings';
import { NetworkNotes } from './network-notes';

/** Room for the JSON-RPC members around a result. */
const ENVELOPE_BYTES = 64;
/** The channel, the output and the process end in any order. Each waits this long for the others. */
const EXIT_GRACE_MS = 1000;
/** How long an MCP server gets to exit by itself once its input is closed. */
const STOP_GRACE_MS = 2000;

export const toolLogger = new Logger('Tool');

export interface WorkerOptions {
  readonly limits: Limits;
  /** As `BackendDefinition.duplex`. */
  readonly duplex: boolean;
  readonly inbox?: Inbox;
}

/** One guest, from its start to its end. A subclass speaks the guest's protocol. */
export abstract class Worker<Options extends WorkerOptions = WorkerOptions> {
  /** Resolves once the guest's processes are gone. */
  readonly ended: Promise<unknown>;
  /** What the guest says that it offers, once it is loaded. */
  capabilities: Record<string, unknown> = { tools: {} };
  onChange = (): void => undefined;
  protected readonly limits: Limits;
  protected readonly resultLimit: { readonly bytes: number; readonly refusal: string };
  protected failure?: string;
  private lastId = 0;
  private importTimer?: NodeJS.Timeout;
  private importSteps = 0;
  private channelOpen = true;

  abstract readonly output: GuestOutput;
  /** Whether it may be given a call now. */
  abstract readonly accepting: boolean;
  /** It finishes its calls and takes no more, because a cancelled call did not stop. */
  abstract readonly isDraining: boolean;
  /** The calls that are known to have started on its event loop, and still run. */
  abstract readonly concurrentCalls: number;
  /** Whether it is an idle server, which may have something to save before it ends. */
  protected abstract readonly mayTidyUp: boolean;

  constructor(
    readonly program: Program,
    readonly guest: GuestProcess,
    protected readonly options: Options,
  ) {
    const { limits } = options;
    this.limits = limits;
    this.ended = guest.ended.then((how) => this.onEnded(how));
    this.resultLimit = {
      bytes: limits.resultBytes + ENVELOPE_BYTES,
      refusal: `The tool's result is larger than ${quoteLimit(limits, 'resultBytes')}.`,
    };
  }

  /**
   * Resolves to the guest's report on the import, unchecked. `forks` asks whether the import can be
   * forked.
   */
  abstract load(forks: boolean): Promise<Record<string, unknown>>;
  protected abstract send(request: PendingRequest, method: string, params: object): void;
  protected abstract rejectAll(reason: string): void;

  get usable(): boolean {
    return this.channelOpen && this.failure === undefined;
  }

  get inbox(): Inbox | undefined {
    return this.options.inbox;
  }

  get callSeconds(): number {
    return this.program.policy.timeout ?? this.limits.callSeconds;
  }

  get timedOut(): string {
    const limit = this.program.policy.timeout
      ? "the policy's timeout"
      : quoteLimit(this.limits, 'callSeconds');
    return `The call timed out after ${this.callSeconds} s and was stopped (${limit}).`;
  }

  protected get tooDeep(): string {
    return `The tool's result is nested deeper than ${quoteLimit(this.limits, 'depth')}.`;
  }

  /** One step of an import. All of them share the time allowed for it. */
  async importStep(method: string, params: object): Promise<Record<string, unknown>> {
    this.importTimer ??= setTimeout(this.onImportTimeout, this.limits.importSeconds * 1000);
    this.importSteps++;
    try {
      const notes = new NetworkNotes(this.program, this.guest);
      return await this.enqueue(method, params).catch(notes.addToError);
    } finally {
      this.importSteps--;
    }
  }

  listings(): Promise<Listings> {
    return readListings(this);
  }

  /** Rejects with `NotStartedError` where it never ran, and may go to another worker. */
  request(method: string, params: object, call: Call): Promise<Record<string, unknown>> {
    // A call's id is its progress token too.
    const _meta = { progressToken: this.lastId + 1, ...activeSpan()?.traceContext };
    return this.enqueue(method, { _meta, ...params }, call);
  }

  /** Like `request`, but hands the guest the call's files, and checks the result. */
  call(tool: string, args: unknown, context: SandboxCall): Promise<CallToolResult> {
    const { files, nested } = context;
    if (!files?.arguments && !nested) return this.callTool(tool, args, context);
    return new FileDelivery(this.inbox, this.limits).during(args, context, (...call) =>
      this.callTool(tool, ...call),
    );
  }

  /** Like `kill`, but an idle server may end its lifespan first. */
  stop(reason: string): void {
    if (this.failure !== undefined) return;
    if (!this.usable || !this.mayTidyUp) return this.kill(reason);
    this.failure = reason;
    this.guest.channel.end();
    this.killAfter(STOP_GRACE_MS, reason);
  }

  /** Every request that is under way fails with the reason. */
  kill(reason: string): void {
    this.failure ??= reason;
    this.guest.kill();
    clearTimeout(this.importTimer);
    this.rejectAll(this.failure);
    this.onChange();
  }

  protected async callTool(
    tool: string,
    args: unknown,
    context: SandboxCall,
  ): Promise<CallToolResult> {
    const params = { name: tool, arguments: args };
    const call = { label: tool, context };
    const notes = this.networkNotes(call);
    const answer = await this.request('tools/call', params, call).catch(notes.addToError);
    return notes.addToResult(this.checkResult(answer));
  }

  protected networkNotes(call: Call): NetworkNotes {
    return new NetworkNotes(this.program, this.guest, call);
  }

  protected checkResult(answer: unknown): CallToolResult {
    return toCallToolResult(answer);
  }

  protected importTimedOut(limit: string): string {
    return `The import timed out after ${this.limits.importSeconds} s (${limit}).`;
  }

  protected nextId(): number {
    return ++this.lastId;
  }

  protected onChannelClosed(): void {
    this.channelOpen = false;
    const reason = "The tool's process closed its connection to the server, and was stopped.";
    this.killAfter(EXIT_GRACE_MS, reason);
  }

  private killAfter(ms: number, reason: string): void {
    const timer = setTimeout(() => this.kill(reason), ms);
    void this.guest.ended.then(() => clearTimeout(timer));
  }

  private enqueue(method: string, params: object, call?: Call): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      if (call?.context.signal.aborted) throw new GuestError(CANCELLED);
      if (this.failure !== undefined) throw new GuestError(this.failure);
      this.send({ id: this.nextId(), resolve, reject, call }, method, params);
    });
  }

  private readonly onImportTimeout = (): void => {
    if (this.importSteps === 0) return;
    const limit = quoteLimit(this.limits, 'importSeconds');
    this.kill(this.withStderr(this.importTimedOut(limit)));
  };

  private async onEnded(how: string): Promise<void> {
    this.channelOpen = false;
    await within(EXIT_GRACE_MS, this.output.drained);
    if (this.failure === undefined)
      toolLogger.warn(printable(`${this.program.name}: a worker ${how}`));
    this.kill(this.withStderr(`The tool's process ${how}.`));
    for (const stream of [this.guest.channel, this.guest.stdout, this.guest.stderr])
      stream.destroy();
  }

  protected withStderr(message: string): string {
    const tail = this.output.stderrTail;
    return tail ? `${message} Its last output on stderr:\n${tail}` : message;
  }
}
