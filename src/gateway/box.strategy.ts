import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type McpServer,
  type Result,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { Inject, Injectable } from '@nestjs/common';
import { type McpSessionSeed, McpStrategy, type McpTransport } from '@rekog/mcp-nest';
import { ADMIN, type Caller, type View } from '../access/caller';
import type { Call, Listener, StartCall } from './call';
import { CallService } from './call.service';
import { CatalogueService } from './catalogue.service';
import type { ContentRequest } from './content-request';
import { InputService } from './input/input.service';
import type { Subject } from './input/parked-calls';
import { SERVER_INFO } from './server-info';
import { SubscriptionsService } from './subscriptions.service';
import { callerOf } from './transports/identified-request';
import { ParamHeaders } from './transports/param-headers.service';

export const TRANSPORTS = Symbol('MCP transports');

// A client that has gone cannot be told, and that is no failure of its call.
const ignore = (): void => undefined;

/** One of the SDK's servers, and whom it serves. */
interface Binding {
  readonly mcp: McpServer;
  readonly session: McpSessionSeed;
  readonly caller: Caller;
}

/**
 * mcp-nest with the catalogue in place of its own tool list, which it scans on every call and
 * validates in one shared Ajv, where a single odd schema would break the list for everyone.
 */
@Injectable()
export class BoxStrategy extends McpStrategy {
  /** Set before the transports start. */
  stdioView?: View;

  constructor(
    @Inject(TRANSPORTS) transports: McpTransport[],
    catalogue: CatalogueService,
    private readonly calls: CallService,
    private readonly input: InputService,
    private readonly subscriptions: SubscriptionsService,
    private readonly paramHeaders: ParamHeaders,
  ) {
    super({
      ...SERVER_INFO,
      capabilities: {
        tools: { listChanged: true },
        prompts: { listChanged: true },
        resources: { listChanged: true },
        completions: {},
        logging: {},
      },
      logging: { level: ['error', 'warn'] },
      transports,
    });
    catalogue.onChange((list) => {
      for (const transport of transports) transport.notifyListChanged?.(list);
    });
  }

  override bindRequestHandlers(
    mcp: McpServer,
    session: McpSessionSeed,
    rawRequest?: unknown,
  ): void {
    const caller =
      session.transport === 'stdio' ? { ...ADMIN, view: this.stdioView } : callerOf(rawRequest);
    const binding = { mcp, session, caller };
    this.bindLists(binding);
    this.bindCalls(binding);
    this.paramHeaders.bind(mcp, caller);
    if (!session.stateless && session.era !== 'modern') this.bindSubscriptions(binding);
  }

  private bindLists({ mcp: { server }, caller }: Binding): void {
    server.setRequestHandler('tools/list', async () => ({
      tools: await this.calls.list(caller, 'tools'),
    }));
    server.setRequestHandler('prompts/list', async () => ({
      prompts: await this.calls.list(caller, 'prompts'),
    }));
    server.setRequestHandler('resources/list', async () => ({
      resources: await this.calls.list(caller, 'resources'),
    }));
    server.setRequestHandler('resources/templates/list', async () => ({
      resourceTemplates: await this.calls.list(caller, 'resourceTemplates'),
    }));
  }

  private bindCalls(binding: Binding): void {
    const { mcp, caller } = binding;
    const content = <Outcome>(request: ContentRequest, context: ServerContext): Promise<Outcome> =>
      this.run(binding, request, context, (client) =>
        this.calls.startContent(caller, request, client),
      );

    mcp.server.setRequestHandler('tools/call', ({ method, params: given }, context) => {
      const params = { name: given.name, args: given.arguments ?? {} };
      return this.run(binding, { method, params }, context, (client) =>
        this.calls.start(caller, params, client),
      );
    });
    mcp.server.setRequestHandler('resources/read', ({ method, params: { uri } }, context) =>
      content({ method, params: { uri } }, context),
    );
    mcp.server.setRequestHandler('prompts/get', ({ method, params }, context) =>
      content(
        { method, params: { name: params.name, arguments: params.arguments ?? {} } },
        context,
      ),
    );
    mcp.server.setRequestHandler('completion/complete', ({ method, params: given }, context) => {
      const { _meta, ...params } = given;
      return content({ method, params }, context);
    });
  }

  private bindSubscriptions({ mcp, caller }: Binding): void {
    mcp.server.registerCapabilities({ resources: { subscribe: true } });
    mcp.server.setRequestHandler('resources/subscribe', ({ params }) => {
      this.subscriptions.subscribe(mcp, caller, params.uri);
      return {};
    });
    mcp.server.setRequestHandler('resources/unsubscribe', ({ params }) => {
      this.subscriptions.unsubscribe(mcp, params.uri);
      return {};
    });
  }

  private run<Outcome>(
    binding: Binding,
    subject: Subject,
    context: ServerContext,
    start: StartCall<Result>,
  ): Promise<Outcome> {
    const call = this.startCall(binding, subject, context, start);
    const { signal } = context.mcpReq;
    if (signal.aborted) call.cancel();
    else signal.addEventListener('abort', call.cancel);
    return call.result as Promise<Outcome>;
  }

  private startCall(
    { mcp, session, caller }: Binding,
    subject: Subject,
    { mcpReq }: ServerContext,
    start: StartCall<Result>,
  ): Call<Result> {
    const listener = listenerOf(mcpReq);
    if (session.era !== 'modern') {
      // With no session, an answer would come in a request that nothing ties to this one.
      if (session.stateless) return start(listener);
      return this.input.inSession(mcp, mcpReq.id, listener, start);
    }
    if (subject.method === 'completion/complete') return start(listener);
    const envelope = mcpReq.envelope as Record<string, ClientCapabilities> | undefined;
    const round = {
      listener,
      clientCapabilities: envelope?.[CLIENT_CAPABILITIES_META_KEY],
      inputResponses: mcpReq.inputResponses,
      requestState: mcpReq.requestState<string>(),
    };
    return this.input.inRounds(caller, subject, round, start);
  }
}

function listenerOf(request: ServerContext['mcpReq']): Listener {
  const progressToken = request._meta?.progressToken;
  return {
    log: ({ level, data, logger }) => void request.log(level, data, logger).catch(ignore),
    reportProgress: (progress) => {
      if (progressToken === undefined) return;
      const params = { ...progress, progressToken };
      request.notify({ method: 'notifications/progress', params }).catch(ignore);
    },
  };
}
