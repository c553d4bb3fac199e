import { isInitializeRequest } from '@modelcontextprotocol/server';
import {
  type McpTransport,
  type McpTransportContext,
  StreamableHttpTransport,
} from '@rekog/mcp-nest';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { isObject } from '../../common/is-object';
import type { Settings } from '../../config/settings';
import type { List } from '../catalogue.service';
import type { FastCallService } from './fast-call.service';
import { callerOf } from './identified-request';
import { asPlainCall } from './plain-call';
import { SessionRegistry } from './session-registry';
import { StreamableSession } from './streamable-session';

/**
 * `/mcp`. mcp-nest serves 2026-07-28 and requests with no session. Sessions are kept here, as its
 * own never expire, have no owner, and would shut out clients that skip `initialize`.
 */
export class StreamableTransport implements McpTransport {
  readonly kind = 'streamable-http';
  private readonly sessions: SessionRegistry<StreamableSession>;
  // Replies are streams, as progress and logs would be dropped from a plain JSON reply.
  private readonly sessionless = new StreamableHttpTransport({
    mount: false,
    enableJsonResponse: false,
  });

  constructor(
    private readonly port: FastifyInstance,
    private readonly fastCalls: FastCallService,
    settings: Settings,
  ) {
    this.sessions = new SessionRegistry(settings.gateway);
  }

  start(context: McpTransportContext): void {
    this.sessionless.start(context);
    this.port.route({
      url: '/mcp',
      method: ['POST', 'GET', 'DELETE'],
      exposeHeadRoute: false,
      handler: (request, reply) => this.handle(context, request, reply),
    });
  }

  notifyListChanged(list: List): void {
    this.sessionless.notifyListChanged(list);
    this.sessions.notifyListChanged(list);
  }

  async close(): Promise<void> {
    await Promise.all([this.sessionless.close(), this.sessions.endAll()]);
  }

  private async handle(
    context: McpTransportContext,
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<void> {
    const { raw, headers, body } = request;
    const sessionId = headers['mcp-session-id'];
    // Before the session id is looked at: some clients send their stale one when they start anew.
    if (isObject(body) && body.method === 'initialize' && isInitializeRequest(body)) {
      const session = await this.openSession(context, request);
      await session.handle(raw, reply.hijack().raw, body);
    } else if (typeof sessionId === 'string') {
      const { transport: session } = this.sessions.use(sessionId, callerOf(raw), reply.raw);
      await session.handle(raw, reply.hijack().raw, body);
    } else if (request.method === 'POST') {
      const call = asPlainCall(headers, body);
      if (call) this.fastCalls.serve(callerOf(raw), call, reply.raw);
      else await this.sessionless.httpHandlers.handlePost(request, reply);
      reply.hijack();
    } else {
      await this.sessionless.httpHandlers.handleGet(request, reply.header('Allow', 'POST'));
    }
  }

  private async openSession(
    context: McpTransportContext,
    { raw }: FastifyRequest,
  ): Promise<StreamableSession> {
    this.sessions.makeRoom();
    const seed = { transport: this.kind, stateless: false, era: 'legacy' } as const;
    const server = context.createBoundServer(seed, raw);
    const session: StreamableSession = new StreamableSession(this.fastCalls, server, (id) =>
      this.sessions.add(id, { owner: callerOf(raw), server, transport: session }),
    );
    await session.connect();
    return session;
  }
}
