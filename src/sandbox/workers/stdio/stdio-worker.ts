import { PassThrough } from 'node:stream';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { isObject } from '../../../common/is-object';
import { STDIO_PEER, tracedRequest } from '../../../observability/tracing/mcp-spans';
import type { GuestProcess, Program, SandboxCall, StdioEntrypoint } from '../../program';
import type { Call, GuestMessage, GuestRequest, PendingRequest } from '../guest-message';
import { GuestOutput, printable, Throttle } from '../guest-output';
import { GuestRequests } from '../guest-requests';
import { LineSplitter } from '../line-splitter';
import type { Listings } from '../listings';
import { NetworkNotes } from '../network-notes';
import { NotificationRelay } from '../notification-relay';
import { toolLogger, Worker, type WorkerOptions } from '../worker';
import { answerId, readLine, type Unreadable } from './server-lines';
import { ServerLists } from './server-lists';
import { ServerQuestions } from './server-questions';
import { callerOf, ServerRequests } from './server-requests';
import { inRounds, ServerSession } from './server-session';

/** Calls wait in the queue while the server has this much to read. */
const MAX_UNREAD_BYTES = 32 * 1024 * 1024;
/** What is shown of the stdout of a server that does not start. */
const BANNER = { lines: 10, characters: 200 };
const UNREADABLE =
  "The server's answer is not valid JSON-RPC. The Box's log shows the start of it.";

/** Tells guest/start.py to become the server. As a variable, it stays out of the sandbox's own argv. */
export function commandVariable(entrypoint: StdioEntrypoint): Record<string, string> {
  const { command, args = [], hidden = [] } = entrypoint;
  return { 'box/stdio': JSON.stringify({ command, args, hidden }) };
}

/** Any program that is an MCP server. It reads the guest's channel, and answers on its stdout. */
export class StdioWorker extends Worker {
  readonly output: GuestOutput;
  readonly isDraining = false;
  private readonly requests = new ServerRequests(this, () => this.nextId());
  private readonly session = new ServerSession(this);
  private readonly lists = new ServerLists(this);
  private readonly guestRequests: GuestRequests;
  private readonly throttle: Throttle;
  /** The lines of stdout that are not messages. */
  private readonly printed = new PassThrough();
  /** The last of those, until the server has started. */
  private banner?: string[] = [];
  private firstCaller?: string;
  /** A log message can arrive long after its call, so it is forwarded only while this is true. */
  private hasOneCaller = true;

  constructor(program: Program, guest: GuestProcess, options: WorkerOptions) {
    super(program, guest, options);
    const { channel, stdout, stderr } = guest;
    const streams = { stdout: this.printed, stderr };
    const log = (line: string): void => toolLogger.log(line);
    this.output = new GuestOutput(program.name, streams, log, program.mask);
    this.throttle = new Throttle(stdout);
    const { answer } = new ServerQuestions(this.requests);
    this.guestRequests = new GuestRequests(this, channel, answer, this.limits);

    const lines = new LineSplitter(
      this.resultLimit.bytes,
      (line) => this.onLine(line),
      () => undefined,
      (head, tail) => this.onTooLong(head, tail),
    );
    stdout.on('data', (chunk: Buffer) => {
      lines.push(chunk);
      if (lines.isSkipping) this.throttle.charge(chunk.length);
    });
    stdout.once('close', () => {
      lines.push(Buffer.from('\n'));
      this.printed.end();
    });
    for (const event of ['end', 'error']) channel.on(event, () => this.onChannelClosed());
    channel.on('drain', () => this.onChange()).resume();
  }

  get accepting(): boolean {
    return this.usable && this.guest.channel.writableLength < MAX_UNREAD_BYTES;
  }

  get concurrentCalls(): number {
    return this.requests.size;
  }

  protected get mayTidyUp(): boolean {
    return this.requests.size === 0;
  }

  async load(): Promise<Record<string, unknown>> {
    this.capabilities = await this.session.open();
    // By now the server has sent its start-up requests, so they are not mistaken for a call's questions.
    await this.lists.load();
    this.banner = undefined;
    return {};
  }

  override listings(): Promise<Listings> {
    return this.lists.readSettled();
  }

  override request(method: string, params: object, call: Call): Promise<Record<string, unknown>> {
    return tracedRequest(method, params, STDIO_PEER, () =>
      inRounds(this, call, (round) => super.request(method, { ...params, ...round }, call)),
    );
  }

  /** Sends a request whose answer does not matter. */
  tell(method: string, params: object): void {
    const ignore = (): void => undefined;
    this.send({ id: this.nextId(), resolve: ignore, reject: ignore }, method, params);
  }

  protected override async callTool(
    tool: string,
    args: unknown,
    context: SandboxCall,
  ): Promise<CallToolResult> {
    if (this.lists.mayYetDeclare(tool)) await this.lists.waitFor(tool);
    return super.callTool(tool, args, context);
  }

  protected send(request: PendingRequest, method: string, params: object): void {
    const { call } = request;
    if (call) {
      this.hasOneCaller &&= (this.firstCaller ??= callerOf(call)) === callerOf(call);
      this.output.beginCall(call, this.requests.size);
      if (!this.hasOneCaller) this.output.disown();
    }
    this.requests.send(request, method, this.session.withEnvelope(params, call));
  }

  protected rejectAll(reason: string): void {
    this.requests.rejectAll(reason);
  }

  protected override importTimedOut(limit: string): string {
    return (
      `The server did not answer on stdio within ${this.limits.importSeconds} s (${limit}). ` +
      'If it serves HTTP by default, give it the arguments that choose stdio.'
    );
  }

  protected override networkNotes(call: Call): NetworkNotes {
    return new NetworkNotes(this.program, this.guest, call, () => this.hasOneCaller);
  }

  protected override withStderr(message: string): string {
    if (!this.hasOneCaller) return message;
    const stdout = this.banner?.length ? `\nOn stdout:\n${this.banner.join('\n')}` : '';
    return super.withStderr(message) + stdout;
  }

  private onLine(line: string): void {
    const { message, printed } = readLine(line, this.limits.depth);
    if (printed !== undefined) this.print(printed);
    if (message && !this.onMessage(message, line.length)) this.print(line);
  }

  /** Returns false where the message had no use, and so belongs in the log. */
  private onMessage(message: GuestMessage | Unreadable, characters: number): boolean {
    switch (message.kind) {
      case 'result':
      case 'error':
        return this.requests.onAnswer(message);
      case 'too deep':
        return this.fail(message.id, this.tooDeep);
      case 'notification':
        this.onNotification(message, characters);
        return true;
      case 'request':
        this.throttle.charge(characters);
        void this.guestRequests.answer(message);
        return true;
      case 'unreadable':
        this.fail(message.id, UNREADABLE);
        return false;
      case 'garbage':
        return false;
    }
  }

  private fail(id: unknown, message: string): boolean {
    return this.requests.onAnswer({ kind: 'error', id, message });
  }

  private onNotification({ method, params }: GuestRequest, characters: number): void {
    if (method.endsWith('/list_changed')) this.lists.onChanged();
    const isLog = method === 'notifications/message';
    const request = isLog
      ? this.hasOneCaller && this.requests.all.at(-1)
      : isObject(params) && this.requests.get(params.progressToken);
    if (request && request.call) {
      request.relay ??= new NotificationRelay(request.call.context, request.id);
      if (request.relay.relay(method, params, characters)) return;
    } else if (isLog) {
      return this.print(JSON.stringify(params ?? null));
    }
    this.throttle.charge(characters);
  }

  private onTooLong(head: string, tail: string): void {
    this.throttle.charge(this.resultLimit.bytes);
    if (this.fail(answerId(head, tail), this.resultLimit.refusal)) return;
    this.print('(Dropped a line that is larger than the limit on results.)');
  }

  private print(line: string): void {
    // A flood of empty lines costs something too.
    this.throttle.charge(line.length + 16);
    if (!line.trim()) return;
    if (!this.printed.writableNeedDrain) this.printed.write(`${line}\n`);
    if (!this.banner) return;
    const masked = this.program.mask?.text(line) ?? line;
    this.banner = [...this.banner, printable(masked.trimEnd().slice(0, BANNER.characters))].slice(
      -BANNER.lines,
    );
  }
}
