import { isInitializeRequest } from '@modelcontextprotocol/server';
import {
  type McpTransport,
  type McpTransportContext,
  StreamableHttpTransport,
} from '@rekog/mcp-nest';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { AccessService } from '../../access/access.service';
import type { Caller } from '../../access/caller';
import { isObject } from '../../common/is-object';
import type { Settings } from '../../config/settings';
import type { Exchange } from '../../http/exchange';
import { addShortcut } from '../../http/shortcut/shortcut';
import type { List } from '../catalogue.service';
import type { FastCallService } from './fast-call.service';
import { callerOf } from './identified-request';
import { parseMessage } from './mcp-port';
import type { ParamHeaders } from './param-headers.service';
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
    private readonly paramHeaders: ParamHeaders,
    private readonly access: AccessService,
    private readonly settings: Settings,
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
    addShortcut(this.port.server, (exchange, body) => this.takeEarly(exchange, body));
  }

  notifyListChanged(list: List): void {
    this.sessionless.notifyListChanged(list);
    this.sessions.notifyListChanged(list);
  }

  async close(): Promise<void> {
    await Promise.all([this.sessionless.close(), this.sessions.endAll()]);
  }

  /** Whatever needs a wait or a refusal is left to the port, which checks it all again. */
  private takeEarly(exchange: Exchange, body: Buffer): boolean {
    const { url, headers } = exchange.req;
    const { argumentBytes, depth } = this.settings.limits;
    if (url !== '/mcp' && url !== '/mcp/') return false;
    // The port adds the CORS headers.
    if (headers.origin !== undefined) return false;
    if (headers['content-type'] !== 'application/json' || body.length > argumentBytes) return false;
    let start: (() => void) | undefined;
    try {
      this.access.checkHostAndOrigin(headers);
      const caller = this.access.authorize(exchange, 'call');
      if (caller instanceof Promise) caller.catch(() => undefined);
      else start = this.fastStart(caller, exchange, parseMessage(body, depth));
    } catch {
      return false;
    }
    start?.();
    return start !== undefined;
  }

  /** What starts the call on the fast path; undefined where the message is no plain call. */
  private fastStart(
    caller: Caller,
    exchange: Exchange,
    message: unknown,
  ): (() => void) | undefined {
    const { headers } = exchange.req;
    const sessionId = headers['mcp-session-id'];
    const call = asPlainCall(headers, message);
    if (!call) return undefined;
    if (call.era === 'modern' && !this.paramHeaders.hasNone(caller, call.name)) return undefined;
    if (typeof sessionId !== 'string') return () => this.fastCalls.serve(caller, call, exchange);
    if (call.era === 'modern') return undefined;
    const { transport: session } = this.sessions.use(sessionId, caller, exchange);
    return () => session.serveFast(caller, call, exchange);
  }

  private async handle(
    context: McpTransportContext,
    request: FastifyRequest,
    reply: FastifyReply,
  ): Promise<void> {
    const { raw, headers, body } = request;
    const sessionId = headers['mcp-session-id'];
    const startFast = this.fastStart(callerOf(raw), reply.raw, body);
    if (startFast) {
      startFast();
      reply.hijack();
    } else if (isObject(body) && body.method === 'initialize' && isInitializeRequest(body)) {
      // Whatever the session id: some clients send their stale one when they start anew.
      const session = await this.openSession(context, request);
      await session.handle(raw, reply.hijack().raw, body);
    } else if (typeof sessionId === 'string') {
      const { transport: session } = this.sessions.use(sessionId, callerOf(raw), reply.raw);
      await session.handle(raw, reply.hijack().raw, body);
    } else if (request.method === 'POST') {
      const name =
        isObject(body) && body.method === 'tools/call' && isObject(body.params) && body.params.name;
      if (typeof name === 'string') await this.paramHeaders.awaitTool(callerOf(raw), name);
      await this.sessionless.httpHandlers.handlePost(request, reply);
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
