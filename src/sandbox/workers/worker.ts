import type { CallToolResult } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { isObject } from '../../common/is-object';
import { CANCELLED } from '../../common/tool-error';
import { within } from '../../common/within';
import { type Limits, quoteLimit } from '../../config/limit';
import type { Entrypoint, GuestProcess, Program, SandboxCall } from '../program';
import { GuestError } from '../sandbox.errors';
import type { AsyncTools } from './async-tools';
import { ConcurrentRequests } from './concurrent-requests';
import {
  type Call,
  type GuestRequest,
  parseGuestMessage,
  type PendingRequest,
  toCallToolResult,
} from './guest-message';
import { GuestOutput, printable, Throttle } from './guest-output';
import { boxCallLimit, GuestRequests } from './guest-requests';
import { FileDelivery, type Inbox } from './inbox';
import { LineSplitter } from './line-splitter';
import { NetworkNotes } from './network-notes';
import { NotificationRelay } from './notification-relay';
import type { RequestTracker, TrackedWorker } from './request-tracker';
import { SerialRequests } from './serial-requests';

/** Room for the JSON-RPC members around a result. */
const ENVELOPE_BYTES = 64;
/** The channel, the output and the process end in any order. Each waits this long for the others. */
const EXIT_GRACE_MS = 1000;
/** For a cancelled call to end, and for a library's lifespan to end once its worker is stopped. */
const GRACE_MS = { serial: 250, library: 2000 };
/** Slows a flood of tiny pieces, and is next to nothing for real ones. */
const FILE_PIECE_CHARGE = 256;
/** As in asyncio's own default, at its largest. */
const MAX_EXECUTOR_THREADS = 32;

const logger = new Logger('Tool');

export interface WorkerOptions {
  readonly kind: Entrypoint['worker'];
  readonly limits: Limits;
  /** As `BackendDefinition.duplex`. */
  readonly duplex: boolean;
  /** Present where a Box-style file's async calls may run side by side. */
  readonly asyncTools?: AsyncTools;
  readonly inbox?: Inbox;
}

/** One guest. A guest that breaks a limit or the protocol is killed. */
export class Worker implements TrackedWorker {
  /** Resolves once the guest's processes are gone. */
  readonly ended: Promise<unknown>;
  /** What the file's server says that it offers, once it is loaded. */
  capabilities: Record<string, unknown> = { tools: {} };
  onChange = (): void => undefined;
  readonly output: GuestOutput;
  readonly throttle: Throttle;
  private readonly limits: Limits;
  private readonly serial: SerialRequests;
  private readonly concurrent: ConcurrentRequests;
  private readonly resultLimit: { readonly bytes: number; readonly refusal: string };
  private failure?: string;
  private readonly guestRequests: GuestRequests;
  private lastId = 0;
  private importTimer?: NodeJS.Timeout;
  private importSteps = 0;
  private channelOpen = true;

  constructor(
    readonly program: Program,
    readonly guest: GuestProcess,
    private readonly options: WorkerOptions,
  ) {
    const { kind, limits, duplex, asyncTools } = options;
    this.limits = limits;
    this.serial = new SerialRequests(this);
    const graceMs = duplex ? GRACE_MS[kind] : undefined;
    this.concurrent = new ConcurrentRequests(this, { graceMs, asyncTools });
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
      () => this.serial.refuseResult(this.resultLimit.refusal),
    );
    guest.channel.on('data', (chunk: Buffer) => {
      if (this.failure === undefined) lines.push(chunk);
    });
    for (const event of ['end', 'error']) guest.channel.on(event, () => this.onChannelClosed());
  }

  get usable(): boolean {
    return this.channelOpen && this.failure === undefined;
  }

  /** Whether it may be given a call now. */
  get accepting(): boolean {
    return this.usable && this.concurrent.isResponsive;
  }

  /** It finishes its calls and takes no more, as one that was cancelled would not stop. */
  get isDraining(): boolean {
    return this.concurrent.isDraining;
  }

  /** The calls that are known to have started on its event loop, and still run. */
  get concurrentCalls(): number {
    return this.concurrent.runningCount;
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

  /** Resolves to what the guest says of the import, unchecked. */
  async load({ method, params }: Entrypoint): Promise<Record<string, unknown>> {
    const loaded = await this.importStep(method, {
      ...params,
      resultLimit: this.resultLimit,
      fileLimit: { bytes: this.limits.fileBytes, quoted: quoteLimit(this.limits, 'fileBytes') },
      threads: Math.min(MAX_EXECUTOR_THREADS, Math.ceil(this.limits.workerProcesses / 2)),
      // Its absence tells the guest that it has no grants.
      boxCallLimit: this.program.policy.grants && boxCallLimit(this.limits),
    });
    if (isObject(loaded.capabilities)) this.capabilities = loaded.capabilities;
    this.options.asyncTools?.declare(loaded.asyncTools);
    return loaded;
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

  /** Rejects with `NotStartedError` where it never ran, and may go to another worker. */
  request(method: string, params: object, call: Call): Promise<Record<string, unknown>> {
    // A call's id is its progress token too.
    return this.enqueue(method, { _meta: { progressToken: this.lastId + 1 }, ...params }, call);
  }

  /** Like `request`, but hands the guest the call's files, and checks the result. */
  call(tool: string, args: unknown, context: SandboxCall): Promise<CallToolResult> {
    const { files, nested } = context;
    if (!files?.arguments && !nested) return this.callTool(tool, args, context);
    return new FileDelivery(this.inbox, this.limits).during(args, context, (...call) =>
      this.callTool(tool, ...call),
    );
  }

  private async callTool(
    tool: string,
    args: unknown,
    context: SandboxCall,
  ): Promise<CallToolResult> {
    const params = { name: tool, arguments: args };
    const call = { label: tool, context };
    const notes = new NetworkNotes(this.program, this.guest, call);
    const answer = await this.request('tools/call', params, call).catch(notes.addToError);
    try {
      return notes.addToResult(toCallToolResult(answer));
    } catch (error) {
      // The runner did not write that result, so it may still be busy with the call. A library
      // lets a tool return anything.
      if (this.options.kind === 'serial') this.kill((error as GuestError).message);
      throw error;
    }
  }

  /** Like `kill`, but an idle library may end its lifespan first. */
  stop(reason: string): void {
    if (this.failure !== undefined) return;
    const { kind, duplex } = this.options;
    const mayTidyUp = kind === 'library' && duplex && this.usable && this.concurrent.size === 0;
    if (!mayTidyUp) return this.kill(reason);
    this.failure = reason;
    this.guest.channel.end();
    this.killAfter(GRACE_MS.library, reason);
  }

  /** Every request that is under way fails with the reason. */
  kill(reason: string): void {
    this.failure ??= reason;
    this.guest.kill();
    clearTimeout(this.importTimer);
    for (const tracker of [this.serial, this.concurrent]) {
      tracker.rejectAll(new GuestError(this.failure));
    }
    this.onChange();
  }

  private killAfter(ms: number, reason: string): void {
    const timer = setTimeout(() => this.kill(reason), ms);
    void this.guest.ended.then(() => clearTimeout(timer));
  }

  private trackerOf(id: unknown): RequestTracker {
    return this.concurrent.has(id) ? this.concurrent : this.serial;
  }

  private running(tag: unknown): PendingRequest | undefined {
    return this.trackerOf(tag).running(tag);
  }

  private onChannelClosed(): void {
    this.channelOpen = false;
    const reason = "The tool's process closed its connection to the server, and was stopped.";
    this.killAfter(EXIT_GRACE_MS, reason);
    for (const tracker of [this.serial, this.concurrent]) tracker.onChannelClosed();
  }

  private enqueue(method: string, params: object, call?: Call): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      if (call?.context.signal.aborted) throw new GuestError(CANCELLED);
      if (this.failure !== undefined) throw new GuestError(this.failure);
      const request = { id: ++this.lastId, resolve, reject, call };
      this.output.expect(request);
      const { kind, asyncTools } = this.options;
      const isConcurrent = kind === 'library' || (call && asyncTools?.has(call.label));
      (isConcurrent ? this.concurrent : this.serial).send(request, method, params);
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
        const reason = `The tool's result is nested deeper than ${quoteLimit(this.limits, 'depth')}.`;
        return this.trackerOf(message.id).refuseResult(reason, message.id);
      }
      case 'result':
      case 'error':
        if (this.trackerOf(message.id).onAnswer(message, text.length)) return;
    }
    const excerpt = printable((this.program.mask?.text(text) ?? text).slice(0, 200));
    this.kill(`The tool's process was stopped, as it sent this instead of an answer: ${excerpt}`);
  }

  private onNotification({ call, method, params }: GuestRequest, characters: number): void {
    if (method === 'box/started' && this.concurrent.onStarted(call)) return;
    const request = this.running(call);
    const files = request?.call?.context.files;
    if (method === 'box/file' && files) {
      this.throttle.charge(FILE_PIECE_CHARGE);
      // A guest can send a file faster than the disk takes it.
      return this.throttle.pauseUntil(files.receive(params));
    }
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
