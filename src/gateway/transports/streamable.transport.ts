import type { ServerResponse } from 'node:http';
import { isInitializeRequest } from '@modelcontextprotocol/server';
import {
  type McpTransport,
  type McpTransportContext,
  StreamableHttpTransport,
} from '@rekog/mcp-nest';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { AccessService } from '../../access/access.service';
import { type Caller, haveSameRights } from '../../access/caller';
import { isStream } from '../../access/open-responses.service';
import { type List, LISTS } from '../../catalogue/catalogue.service';
import { isObject } from '../../common/is-object';
import type { Settings } from '../../config/settings';
import { asPlainCall, type FastPath } from './fast-path.service';
import { callerOf } from './mcp-port';
import type { ParamHeaders } from './param-headers.service';
import { SessionRegistry } from './session-registry';
import { StreamableSession } from './streamable-session';

/**
 * `/mcp`. mcp-nest serves 2026-07-28 and requests with no session. Sessions are kept here, as its
 * own never expire, have no owner, and would shut out clients that skip `initialize`.
 */
export class StreamableTransport implements McpTransport {
  readonly kind = 'streamable-http';
  private readonly sessions: SessionRegistry<StreamableSession>;
  /** The callers with an open `subscriptions/listen`, and their rights when last notified. */
  private readonly listeners = new Map<ServerResponse, Caller>();
  // Replies are streams, as progress and logs would be dropped from a plain JSON reply.
  private readonly sessionless = new StreamableHttpTransport({
    mount: false,
    enableJsonResponse: false,
  });

  constructor(
    private readonly port: FastifyInstance,
    private readonly fastPath: FastPath,
    private readonly paramHeaders: ParamHeaders,
    private readonly access: AccessService,
    settings: Settings,
  ) {
    this.sessions = new SessionRegistry(access, settings.gateway);
    access.onChange(() => this.notifyListeners());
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
    const caller = callerOf(raw);
    const plain = asPlainCall(headers, body);
    if (isObject(body) && body.method === 'initialize' && isInitializeRequest(body)) {
      // Ignore the session id here: some clients send their stale one when they reconnect.
      const session = await this.openSession(context, request);
      await session.handle(raw, reply.hijack().raw, body);
    } else if (typeof sessionId === 'string') {
      const { transport: session } = this.sessions.use(sessionId, caller, reply.raw);
      if (plain && !plain.modern) session.serveFast(caller, plain, reply.hijack().raw);
      else await session.handle(raw, reply.hijack().raw, body);
    } else if (plain && (!plain.modern || this.paramHeaders.hasNone(caller, plain.params.name))) {
      this.fastPath.serve(caller, plain, reply.hijack().raw);
    } else if (request.method === 'POST') {
      const name =
        isObject(body) && body.method === 'tools/call' && isObject(body.params) && body.params.name;
      if (typeof name === 'string') await this.paramHeaders.awaitTool(caller, name);
      if (isStream(raw)) this.addListener(caller, reply.raw);
      await this.sessionless.httpHandlers.handlePost(request, reply);
      reply.hijack();
    } else {
      await this.sessionless.httpHandlers.handleGet(request, reply.header('Allow', 'POST'));
    }
  }

  private addListener(caller: Caller, response: ServerResponse): void {
    if (response.destroyed) return;
    this.listeners.set(response, caller);
    response.once('close', () => this.listeners.delete(response));
  }

  /** The SDK can only notify all listeners at once. Unaffected ones list again and find no change. */
  private notifyListeners(): void {
    let hasChanged = false;
    for (const [response, known] of this.listeners) {
      const now = this.access.current(known);
      if (!now || haveSameRights(known, now)) continue;
      this.listeners.set(response, now);
      hasChanged = true;
    }
    if (hasChanged) for (const list of LISTS) this.sessionless.notifyListChanged(list);
  }

  private async openSession(
    context: McpTransportContext,
    { raw }: FastifyRequest,
  ): Promise<StreamableSession> {
    this.sessions.makeRoom();
    const seed = { transport: this.kind, stateless: false, era: 'legacy' } as const;
    const server = context.createBoundServer(seed, raw);
    const session: StreamableSession = new StreamableSession(this.fastPath, server, (id) =>
      this.sessions.add(id, { owner: callerOf(raw), server, transport: session }),
    );
    await session.connect();
    return session;
  }
}
