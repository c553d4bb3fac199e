import type { CallToolResult } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CallContext } from '../../common/call-context';
import type { GuestProcess } from '../backends/sandbox-backend';
import type { Program } from '../program';
import { parseGuestMessage, toCallToolResult } from './guest-message';
import { GuestOutput } from './guest-output';
import { quoteLimit, type Limits } from '../../config/limit';
import { LineSplitter } from './line-splitter';
import { NotificationRelay } from './notification-relay';
import { CANCELLED, GuestError } from './pool.errors';
import { printable } from './printable';
import { Throttle } from './throttle';

/** Room for the JSON-RPC members around a result. */
const ENVELOPE_BYTES = 64;
/** The channel, the output and the process end in any order; this long, each awaits the others. */
const ENDING_GRACE_MS = 1000;

const logger = new Logger('Tool');

interface PendingRequest {
  readonly resolve: (result: Record<string, unknown>) => void;
  readonly reject: (error: GuestError) => void;
  readonly timer: NodeJS.Timeout;
  readonly context?: CallContext;
  relay?: NotificationRelay;
}

/** One guest, asked one thing at a time. A guest that breaks a limit or the protocol is killed. */
export class Worker {
  /** Resolves once the guest's processes are gone. */
  readonly ended: Promise<unknown>;
  private readonly output: GuestOutput;
  private readonly throttle: Throttle;
  private pending?: PendingRequest;
  private lastId = 0;
  private importDeadline = 0;
  private channelOpen = true;
  private failure?: string;

  constructor(
    private readonly program: Program,
    private readonly guest: GuestProcess,
    private readonly limits: Limits,
  ) {
    this.output = new GuestOutput(program.name, guest, (line) => logger.log(line));
    this.throttle = new Throttle(guest.channel);
    this.ended = guest.ended.then((how) => this.onEnded(how));

    const lines = new LineSplitter(limits.resultBytes + ENVELOPE_BYTES, (line) => {
      if (this.failure === undefined) this.onLine(line);
    });
    guest.channel.on('data', (chunk: Buffer) => {
      if (this.failure !== undefined || lines.push(chunk)) return;
      this.kill(`The tool's result is larger than ${quoteLimit(limits, 'resultBytes')}.`);
    });
    for (const event of ['end', 'error']) guest.channel.on(event, () => this.onChannelClosed());
  }

  get usable(): boolean {
    return this.channelOpen && this.failure === undefined;
  }

  async load(): Promise<void> {
    this.importDeadline = performance.now() + this.limits.importSeconds * 1000;
    await this.request('box/load', { name: this.program.name, code: this.program.code });
  }

  /** Shares the time allowed for the import with `load`. */
  async listTools(): Promise<unknown[]> {
    const { tools } = await this.request('tools/list', {});
    if (!Array.isArray(tools)) throw new GuestError("The tool's process sent no list of tools.");
    return tools as unknown[];
  }

  async call(name: string, args: unknown, context: CallContext): Promise<CallToolResult> {
    if (context.signal.aborted) throw new GuestError(CANCELLED);
    this.output.beginCall(name);
    const params = { name, arguments: args, _meta: { progressToken: this.lastId + 1 } };
    const answer = await this.request('tools/call', params, context);
    try {
      return toCallToolResult(answer);
    } catch (error) {
      // The runner did not write this, so it may still be busy with the call.
      this.kill((error as GuestError).message);
      throw error;
    }
  }

  /** A request that is under way fails with the reason. */
  kill(reason: string): void {
    this.failure ??= reason;
    this.guest.kill();
    this.takePending()?.reject(new GuestError(this.failure));
  }

  private request(
    method: string,
    params: object,
    context?: CallContext,
  ): Promise<Record<string, unknown>> {
    return new Promise((resolve, reject) => {
      if (this.failure !== undefined) throw new GuestError(this.failure);
      const line = JSON.stringify({ jsonrpc: '2.0', id: ++this.lastId, method, params });
      this.guest.channel.write(`${line}\n`);

      const timer = context
        ? setTimeout(this.onCallTimeout, this.limits.callSeconds * 1000)
        : setTimeout(this.onImportTimeout, Math.max(1, this.importDeadline - performance.now()));
      this.pending = { resolve, reject, timer, context };
      context?.signal.addEventListener('abort', this.onCancel);
    });
  }

  private takePending(): PendingRequest | undefined {
    const { pending } = this;
    if (!pending) return undefined;
    this.pending = undefined;
    clearTimeout(pending.timer);
    pending.context?.signal.removeEventListener('abort', this.onCancel);
    pending.relay?.finish();
    this.output.flush();
    return pending;
  }

  private onLine(line: string): void {
    const message = parseGuestMessage(line, this.limits.depth);
    if (message.kind === 'notification') {
      this.onNotification(message.method, message.params, line.length);
    } else if (message.kind === 'too deep') {
      this.kill(`The tool's result is nested deeper than ${quoteLimit(this.limits, 'depth')}.`);
    } else if (!('id' in message) || message.id !== this.lastId || !this.pending) {
      const excerpt = printable(line.slice(0, 200));
      this.kill(`The tool's process was stopped, as it sent this instead of an answer: ${excerpt}`);
    } else if (message.kind === 'result') {
      this.takePending()?.resolve(message.result);
    } else {
      this.takePending()?.reject(new GuestError(message.message));
    }
  }

  private onNotification(method: string, params: unknown, characters: number): void {
    const { pending } = this;
    // A thread may outlive its call; nobody is left to hear it.
    if (pending?.context) pending.relay ??= new NotificationRelay(pending.context, this.lastId);
    if (!pending?.relay?.relay(method, params, characters)) this.throttle.charge(characters);
  }

  private readonly onCancel = (): void => this.kill(CANCELLED);

  private readonly onCallTimeout = (): void => {
    const limit = quoteLimit(this.limits, 'callSeconds');
    this.kill(`The call timed out after ${this.limits.callSeconds} s and was stopped (${limit}).`);
  };

  private readonly onImportTimeout = (): void => {
    const limit = quoteLimit(this.limits, 'importSeconds');
    this.kill(
      this.withStderr(`The import timed out after ${this.limits.importSeconds} s (${limit}).`),
    );
  };

  private onChannelClosed(): void {
    this.channelOpen = false;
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
