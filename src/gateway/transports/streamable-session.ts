import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import {
  isSpecType,
  type LoggingLevel,
  type McpServer,
  type RequestId,
} from '@modelcontextprotocol/server';
import type { Caller } from '../../access/caller';
import { removeItem } from '../../common/remove-item';
import type { FastCall, FastPath, PlainCall } from './fast-path.service';

/** One session of the 2025 revisions. Plain calls take the fast path, and the rest the SDK. */
export class StreamableSession {
  private readonly transport: NodeStreamableHTTPServerTransport;
  private readonly running: { id: RequestId; call: FastCall }[] = [];
  logLevel: LoggingLevel = 'debug';

  constructor(
    private readonly fastPath: FastPath,
    readonly server: McpServer,
    onsessioninitialized: (id: string) => void,
  ) {
    this.transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized,
    });
    this.transport.onclose = () => [...this.running].forEach(({ call }) => call.cancel());
    // The SDK does not know a fast-path call's stream, so route its requests for that call there.
    const send = this.transport.send.bind(this.transport);
    this.transport.send = async (message, options) => {
      const id = options?.relatedRequestId;
      const call = id === undefined ? undefined : this.fastCall(id);
      if (call) call.send(message);
      else await send(message, options);
    };
  }

  connect(): Promise<void> {
    return this.server.connect(this.transport);
  }

  serveFast(caller: Caller, call: PlainCall, response: ServerResponse): void {
    const running = { id: call.id, call: this.fastPath.serve(caller, call, response, this) };
    this.running.push(running);
    response.on('close', () => removeItem(this.running, running));
  }

  async handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    for (const message of [body].flat()) this.observe(message);
    await this.transport.handleRequest(request, response, body);
  }

  private fastCall(id: RequestId): FastCall | undefined {
    return this.running.find((each) => each.id === id)?.call;
  }

  /** Tracks the state that the fast path needs from messages that the SDK handles. */
  private observe(message: unknown): void {
    if (isSpecType.SetLevelRequest(message)) this.logLevel = message.params.level;
    if (isSpecType.CancelledNotification(message) && message.params.requestId !== undefined) {
      this.fastCall(message.params.requestId)?.cancel();
      // The SDK does not answer a cancelled request, so nothing else would end its stream.
      this.transport.closeSSEStream(message.params.requestId);
    }
  }
}
