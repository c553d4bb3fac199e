import type { CallToolResult } from '@modelcontextprotocol/server';
import { identityOf } from '../../access/caller';
import { isObject } from '../../common/is-object';
import { quoteLimit } from '../../config/limit';
import type { GuestProcess, Program, RunnerEntrypoint } from '../program';
import { GuestError } from '../sandbox.errors';
import type { AsyncTools } from './async-tools';
import { ConcurrentRequests } from './concurrent-requests';
import {
  type Call,
  type GuestRequest,
  parseGuestMessage,
  type PendingRequest,
} from './guest-message';
import { GuestOutput, printable, Throttle } from './guest-output';
import { boxCallLimit, GuestRequests, runnerHandler } from './guest-requests';
import { LineSplitter } from './line-splitter';
import { NotificationRelay } from './notification-relay';
import type { RequestTracker, TrackedWorker } from './request-tracker';
import { SerialRequests } from './serial-requests';
import { toolLogger, Worker, type WorkerOptions } from './worker';

/** How long a cancelled call gets to end. */
const GRACE_MS = { serial: 250, library: 2000 };
/**
 * The throttle's charge for each file chunk. It slows a flood of tiny chunks, and is negligible for
 * real ones.
 */
const FILE_PIECE_CHARGE = 256;
/** As in asyncio's own default, at its largest. */
const MAX_EXECUTOR_THREADS = 32;

interface RunnerOptions extends WorkerOptions {
  readonly entrypoint: RunnerEntrypoint;
  /** Present where a Box-style file's async calls may run side by side. */
  readonly asyncTools?: AsyncTools;
}

/** A guest that runs the Box's own Python runner. It is killed if it breaks a limit or the protocol. */
export class RunnerWorker extends Worker<RunnerOptions> implements TrackedWorker {
  readonly output: GuestOutput;
  readonly throttle: Throttle;
  private readonly serial: SerialRequests;
  private readonly concurrent: ConcurrentRequests;
  private readonly guestRequests: GuestRequests;

  constructor(program: Program, guest: GuestProcess, options: RunnerOptions) {
    super(program, guest, options);
    const { entrypoint, limits, duplex, asyncTools } = options;
    this.serial = new SerialRequests(this);
    const graceMs = duplex ? GRACE_MS[entrypoint.worker] : undefined;
    this.concurrent = new ConcurrentRequests(this, { graceMs, asyncTools });
    const callOf = (tag: unknown): Call | undefined => this.running(tag)?.call;
    const { name, mask } = program;
    this.output = new GuestOutput(name, guest, (line) => toolLogger.log(line), mask, callOf);
    this.throttle = new Throttle(guest.channel);
    this.guestRequests = new GuestRequests(
      this,
      guest.channel,
      runnerHandler(callOf, limits),
      limits,
    );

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

  get accepting(): boolean {
    return this.usable && this.concurrent.isResponsive;
  }

  get isDraining(): boolean {
    return this.concurrent.isDraining;
  }

  get concurrentCalls(): number {
    return this.concurrent.runningCount;
  }

  protected get mayTidyUp(): boolean {
    return this.isLibrary && this.options.duplex && this.concurrent.size === 0;
  }

  private get isLibrary(): boolean {
    return this.options.entrypoint.worker === 'library';
  }

  async load(forks: boolean): Promise<Record<string, unknown>> {
    const { method, params } = this.options.entrypoint;
    const loaded = await this.importStep(method, {
      ...params,
      forks,
      shared: this.program.policy.isolation === 'shared',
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

  protected send(request: PendingRequest, method: string, params: object): void {
    const { call } = request;
    this.output.expect(request);
    const isConcurrent = this.isLibrary || (call && this.options.asyncTools?.has(call.label));
    // For `box.caller`. Published and remote servers are never told who calls.
    const sent = call ? { ...params, 'box/caller': identityOf(call.context.caller) } : params;
    (isConcurrent ? this.concurrent : this.serial).send(request, method, sent);
  }

  protected rejectAll(reason: string): void {
    for (const tracker of [this.serial, this.concurrent]) tracker.rejectAll(new GuestError(reason));
  }

  protected override checkResult(answer: unknown): CallToolResult {
    try {
      return super.checkResult(answer);
    } catch (error) {
      // The runner never writes an invalid result, so it may still be running the call. With a
      // library, a tool can return anything.
      if (!this.isLibrary) this.kill((error as GuestError).message);
      throw error;
    }
  }

  protected override onChannelClosed(): void {
    super.onChannelClosed();
    for (const tracker of [this.serial, this.concurrent]) tracker.onChannelClosed();
  }

  private trackerOf(id: unknown): RequestTracker {
    return this.concurrent.has(id) ? this.concurrent : this.serial;
  }

  private running(tag: unknown): PendingRequest | undefined {
    return this.trackerOf(tag).running(tag);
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
      case 'too deep':
        return this.trackerOf(message.id).refuseResult(this.tooDeep, message.id);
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
}
