import { SSEServerTransport } from '@modelcontextprotocol/server-legacy/sse';
import { BadRequestException } from '@nestjs/common';
import type { McpTransport, McpTransportContext } from '@rekog/mcp-nest';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { AccessService } from '../../access/access.service';
import type { List } from '../../catalogue/catalogue.service';
import type { Settings } from '../../config/settings';
import { KEEP_ALIVE_COMMENT, KEEP_ALIVE_MS } from '../../http/event-stream';
import { authInfoOf, callerOf } from './mcp-port';
import { SessionRegistry } from './session-registry';

/** HTTP+SSE, the transport of 2024-11-05: a stream from `/sse`, and posts to `/messages`. */
export class SseTransport implements McpTransport {
  // mcp-nest has no name for this transport, and only tells stdio from the rest.
  readonly kind = 'streamable-http';
  private readonly sessions: SessionRegistry<SSEServerTransport>;

  constructor(
    private readonly port: FastifyInstance,
    access: AccessService,
    private readonly settings: Settings,
  ) {
    this.sessions = new SessionRegistry(access, settings.gateway);
  }

  start(context: McpTransportContext): void {
    this.port.get('/sse', { exposeHeadRoute: false }, (request, reply) =>
      this.openStream(context, request, reply),
    );
    this.port.post('/messages', (request, reply) => this.receive(request, reply));
  }

  notifyListChanged(list: List): void {
    this.sessions.notifyListChanged(list);
  }

  close(): Promise<void> {
    return this.sessions.endAll();
  }

  private async openStream(
    context: McpTransportContext,
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<void> {
    this.sessions.makeRoom();
    const owner = callerOf(request.raw);
    const stream = reply.hijack().raw.setHeader('X-Accel-Buffering', 'no');
    const transport = new SSEServerTransport(this.messagesPath(request), stream);
    const seed = { transport: this.kind, stateless: false, era: 'legacy' } as const;
    const server = context.createBoundServer(seed, request.raw);
    this.sessions.add(transport.sessionId, { owner, server, transport });
    this.sessions.use(transport.sessionId, owner, stream);

    const keepAlive = setInterval(() => {
      if (!stream.writableEnded) stream.write(KEEP_ALIVE_COMMENT);
    }, KEEP_ALIVE_MS);
    stream.once('close', () => clearInterval(keepAlive));
    await server.connect(transport);
  }

  private async receive({ raw, query, body }: FastifyRequest, reply: FastifyReply): Promise<void> {
    const { sessionId } = query as { sessionId?: unknown };
    const { transport } = this.sessions.use(String(sessionId), callerOf(raw), reply.raw);
    await transport.handleMessage(body, { authInfo: authInfoOf(raw) }).catch(() => {
      throw new BadRequestException('The body is not a JSON-RPC message.');
    });
    await reply.status(202).send('Accepted');
  }

  /** Behind a proxy, the path under which the client sees this server. */
  private messagesPath({ headers }: FastifyRequest): string {
    const { publicUrl } = this.settings.access;
    if (publicUrl) return new URL('messages', publicUrl).pathname;
    const prefix = /^(\/[\w.~-]+)+/.exec(String(headers['x-forwarded-prefix']))?.[0] ?? '';
    return `${prefix}/messages`;
  }
}
