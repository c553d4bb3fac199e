import { PassThrough } from 'node:stream';
import { isObject } from '../../../common/is-object';
import { VERSION } from '../../../common/version';
import type { GuestProcess, Program, StdioEntrypoint } from '../../program';
import {
  type Call,
  type GuestRequest,
  parseGuestMessage,
  type PendingRequest,
  writeMessage,
} from '../guest-message';
import { GuestOutput, Throttle } from '../guest-output';
import { GuestRequests } from '../guest-requests';
import { LineSplitter } from '../line-splitter';
import { NetworkNotes } from '../network-notes';
import { NotificationRelay } from '../notification-relay';
import { toolLogger, Worker, type WorkerOptions } from '../worker';
import { ServerQuestions } from './server-questions';
import { callerOf, ServerRequests } from './server-requests';

/** The last revision in which a server may ask its client in mid-call. The gateway translates. */
const HANDSHAKE = {
  protocolVersion: '2025-11-25',
  clientInfo: { name: 'mcp-box', version: VERSION },
  capabilities: { elicitation: { form: {}, url: {} }, sampling: { tools: {} }, roots: {} },
};
/** Where a message begins, behind text that was printed with no line break. */
const MESSAGE_START = /\{\s*"(?:jsonrpc|id|result|method)"\s*:/;
/** Libraries write an answer's id either before its result or after it. */
const ID_FIRST = /^\{\s*(?:"jsonrpc":\s*"2\.0",\s*)?"id":\s*(\d+),(?!.{0,20}"method")/;
const ID_LAST = /"id":\s*(\d+)(?:,\s*"jsonrpc":\s*"2\.0")?\s*\}\s*$/;

/** Tells guest/start.py to become the server. As a variable, it stays out of the sandbox's own argv. */
export function commandVariable({ command, args = [] }: StdioEntrypoint): Record<string, string> {
  return { 'box/stdio': JSON.stringify({ command, args }) };
}

/** Any program that is an MCP server. It reads the guest's channel, and answers on its stdout. */
export class StdioWorker extends Worker {
  readonly output: GuestOutput;
  readonly isDraining = false;
  private readonly requests = new ServerRequests(this, () => this.nextId());
  private readonly guestRequests: GuestRequests;
  private readonly throttle: Throttle;
  /** The lines of stdout that are not messages. */
  private readonly printed = new PassThrough();
  private firstCaller?: string;
  /** A log line can come long after its call, so it is passed on only while this holds. */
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
    channel.resume();
  }

  get accepting(): boolean {
    return this.usable;
  }

  get concurrentCalls(): number {
    return this.requests.size;
  }

  protected get mayTidyUp(): boolean {
    return this.requests.size === 0;
  }

  async load(): Promise<Record<string, unknown>> {
    const { capabilities } = await this.importStep('initialize', HANDSHAKE);
    if (isObject(capabilities)) this.capabilities = capabilities;
    writeMessage(this.guest.channel, { method: 'notifications/initialized' });
    return {};
  }

  protected send(request: PendingRequest, method: string, params: object): void {
    const { call } = request;
    if (call) {
      this.hasOneCaller &&= (this.firstCaller ??= callerOf(call)) === callerOf(call);
      this.output.beginCall(call, this.requests.size);
      if (!this.hasOneCaller) this.output.disown();
    }
    this.requests.send(request, method, params);
  }

  protected rejectAll(reason: string): void {
    this.requests.rejectAll(reason);
  }

  protected override networkNotes(call: Call): NetworkNotes {
    return new NetworkNotes(this.program, this.guest, call, () => this.hasOneCaller);
  }

  protected override withStderr(message: string): string {
    return this.hasOneCaller ? super.withStderr(message) : message;
  }

  private onLine(line: string): void {
    const start = line.includes('"jsonrpc"') ? line.search(MESSAGE_START) : -1;
    if (this.onMessage(line)) return;
    const hasMessage = start > 0 && this.onMessage(line.slice(start));
    this.print(hasMessage ? line.slice(0, start) : line);
  }

  /** Returns false for anything else, such as a banner or a log line in JSON. */
  private onMessage(text: string): boolean {
    if (!text.includes('"jsonrpc"')) return false;
    const message = parseGuestMessage(text, this.limits.depth);
    switch (message.kind) {
      case 'result':
      case 'error':
        return this.requests.onAnswer(message);
      case 'too deep':
        return this.requests.onAnswer({ kind: 'error', id: message.id, message: this.tooDeep });
      case 'notification':
        this.onNotification(message, text.length);
        return true;
      case 'request':
        this.throttle.charge(text.length);
        void this.guestRequests.answer(message);
        return true;
      case 'garbage':
        return false;
    }
  }

  private onNotification({ method, params }: GuestRequest, characters: number): void {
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
    const { refusal } = this.resultLimit;
    this.throttle.charge(this.resultLimit.bytes);
    const id = Number((ID_FIRST.exec(head) ?? ID_LAST.exec(tail))?.[1]);
    if (this.requests.onAnswer({ kind: 'error', id, message: refusal })) return;
    this.print('(A line that is larger than a result may be was dropped.)');
  }

  private print(line: string): void {
    // A flood of empty lines costs something too.
    this.throttle.charge(line.length + 16);
    if (line.trim() && !this.printed.writableNeedDrain) this.printed.write(`${line}\n`);
  }
}
