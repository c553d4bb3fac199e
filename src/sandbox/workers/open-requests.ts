import type { Writable } from 'node:stream';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { Limits } from '../../config/limit';
import type { SandboxCall } from '../sandbox-call';
import { type Initiative, lineOf } from './guest-message';
import { answerGuest } from './guest-requests';

/** Those whose answers the guest has not been sent or has not read. */
const MAX_OPEN = 1000;
/** Those answers wait in the server's memory. */
const MAX_UNREAD_RESULTS = 8;
const MIN_UNREAD_LENGTH = 16 * 1024 * 1024;

interface Asker {
  readonly usable: boolean;
  kill(reason: string): void;
}

/** Answers a guest's own requests, and kills one that piles them up. */
export class OpenRequests {
  private count = 0;
  private unreadLength = 0;

  constructor(
    private readonly worker: Asker,
    private readonly channel: Writable,
    private readonly contextOf: (call: unknown) => SandboxCall | undefined,
    private readonly limits: Limits,
  ) {}

  async answer({ id, call, method, params }: Initiative): Promise<void> {
    if (++this.count > MAX_OPEN) {
      return this.stop(`it had more than ${MAX_OPEN} requests of its own open`);
    }
    let reply: object;
    try {
      const context = this.contextOf(call);
      if (!context) throw new Error(`"${method}" can be sent only while a call is running.`);
      reply = { result: await answerGuest(method, params, context, this.limits) };
      // With fresh isolation, the next call's process would be the one to read it.
      if (!this.contextOf(call)) throw new Error('The call that asked for this has ended.');
    } catch (error) {
      const code = error instanceof ProtocolError ? error.code : ProtocolErrorCode.InternalError;
      reply = { error: { code, message: (error as Error).message } };
    }
    if (this.worker.usable) this.send(lineOf({ id, ...reply }));
  }

  private send(line: string): void {
    const { length } = line;
    this.unreadLength += length;
    if (this.unreadLength > MAX_UNREAD_RESULTS * this.limits.resultBytes + MIN_UNREAD_LENGTH) {
      return this.stop('it did not read the answers that it asked for');
    }
    this.channel.write(line, () => {
      this.count--;
      this.unreadLength -= length;
    });
  }

  private stop(because: string): void {
    this.worker.kill(`The tool's process was stopped, as ${because}.`);
  }
}
