import { randomUUID } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import {
  isSpecType,
  type LoggingLevel,
  type McpServer,
  type RequestId,
} from '@modelcontextprotocol/server';
import type { CallService } from '../call.service';
import { serveFastCall } from './fast-call';
import { callerOf } from './identified-request';
import { asPlainCall } from './plain-call';

/** One session of the 2025 revisions. Plain calls take the fast path, and the rest the SDK. */
export class StreamableSession {
  private readonly transport: NodeStreamableHTTPServerTransport;
  private readonly fastCalls = new Map<RequestId, () => void>();
  private logLevel: LoggingLevel = 'debug';

  constructor(
    private readonly calls: CallService,
    onsessioninitialized: (id: string) => void,
  ) {
    this.transport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized,
    });
    this.transport.onclose = () => this.fastCalls.forEach((cancel) => cancel());
  }

  connect(server: McpServer): Promise<void> {
    return server.connect(this.transport);
  }

  async handle(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void> {
    const call = asPlainCall(request.headers, body);
    if (call?.era === 'legacy') {
      const withLevel = { ...call, logLevel: this.logLevel };
      this.fastCalls.set(
        call.id,
        serveFastCall(this.calls, callerOf(request), withLevel, response),
      );
      response.on('close', () => this.fastCalls.delete(call.id));
      return;
    }
    for (const message of [body].flat()) this.observe(message);
    await this.transport.handleRequest(request, response, body);
  }

  /** Notes what the fast path must know of the messages that go to the SDK. */
  private observe(message: unknown): void {
    if (isSpecType.SetLevelRequest(message)) this.logLevel = message.params.level;
    if (isSpecType.CancelledNotification(message) && message.params.requestId !== undefined) {
      this.fastCalls.get(message.params.requestId)?.();
      // The SDK does not answer a cancelled request, so nothing else would end its stream.
      this.transport.closeSSEStream(message.params.requestId);
    }
  }
}
