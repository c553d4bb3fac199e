import { randomUUID } from 'node:crypto';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import { isInitializeRequest, type RequestId } from '@modelcontextprotocol/server';
import {
  type McpTransport,
  type McpTransportContext,
  StreamableHttpTransport,
} from '@rekog/mcp-nest';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Settings } from '../../config/settings';
import { callerOf } from './identified-request';
import { SessionRegistry } from './session-registry';

interface Envelope {
  readonly id?: RequestId;
  readonly method?: string;
  readonly params?: { readonly requestId?: RequestId };
}

/**
 * `/mcp`. mcp-nest serves 2026-07-28 and requests with no session. Sessions are kept here, as its
 * own never expire, have no owner, and would shut out clients that skip `initialize`.
 */
export class StreamableTransport implements McpTransport {
  readonly kind = 'streamable-http';
  private readonly sessions: SessionRegistry<NodeStreamableHTTPServerTransport>;
  // Replies are streams, as progress and logs would be dropped from a plain JSON reply.
  private readonly sessionless = new StreamableHttpTransport({
    mount: false,
    enableJsonResponse: false,
  });

  constructor(
    private readonly port: FastifyInstance,
    settings: Settings,
  ) {
    this.sessions = new SessionRegistry(settings.gateway);
  }

  start(context: McpTransportContext): void {
    this.sessionless.start(context);
    this.port.route({
      url: '/mcp',
      method: ['POST', 'GET', 'DELETE'],
      handler: (request, reply) => this.handle(context, request, reply),
    });
  }

  notifyListChanged(): void {
    this.sessionless.notifyListChanged('tools');
    this.sessions.notifyToolsChanged();
  }

  async close(): Promise<void> {
    await Promise.all([this.sessionless.close(), this.sessions.endAll()]);
  }

  private async handle(
    context: McpTransportContext,
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<void> {
    const body = request.body as Envelope | undefined;
    const sessionId = request.headers['mcp-session-id'];
    // Some clients send their stale id along when they start anew.
    if (body?.method === 'initialize' && isInitializeRequest(body)) {
      await this.openSession(context, request, reply);
    } else if (typeof sessionId === 'string') {
      await this.continueSession(sessionId, request, reply);
    } else if (request.method === 'POST') {
      await this.sessionless.httpHandlers.handlePost(request, reply);
      reply.hijack();
    } else {
      await this.sessionless.httpHandlers.handleGet(request, reply.header('Allow', 'POST'));
    }
  }

  private async openSession(
    context: McpTransportContext,
    { raw, body }: FastifyRequest,
    reply: FastifyReply,
  ): Promise<void> {
    this.sessions.makeRoom();
    const seed = { transport: this.kind, stateless: false, era: 'legacy' } as const;
    const server = context.createBoundServer(seed, raw);
    const transport: NodeStreamableHTTPServerTransport = new NodeStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) =>
        this.sessions.add(id, { owner: callerOf(raw), server, transport }),
    });
    await server.connect(transport);
    await transport.handleRequest(raw, reply.hijack().raw, body);
  }

  private async continueSession(
    sessionId: string,
    { raw, body }: FastifyRequest,
    reply: FastifyReply,
  ): Promise<void> {
    const { transport } = this.sessions.use(sessionId, callerOf(raw), reply.raw);
    const { id, method, params } = (body ?? {}) as Envelope;
    // Streams cannot be resumed, so the result of a call whose stream broke could reach nobody.
    if (method === 'tools/call') {
      reply.raw.once('close', () => {
        if (reply.raw.writableEnded) return;
        const cancellation = { method: 'notifications/cancelled', params: { requestId: id } };
        transport.onmessage?.({ jsonrpc: '2.0', ...cancellation });
      });
    }
    await transport.handleRequest(raw, reply.hijack().raw, body);
    // A cancelled call gets no reply, so nothing else would end its stream.
    if (method === 'notifications/cancelled' && params?.requestId !== undefined) {
      transport.closeSSEStream(params.requestId);
    }
  }
}
