import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type McpServer,
  PROTOCOL_VERSION_META_KEY,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { Inject, Injectable } from '@nestjs/common';
import { type McpSessionSeed, McpStrategy, type McpTransport } from '@rekog/mcp-nest';
import { firstValueFrom } from 'rxjs';
import { ADMIN, type Caller, type CatalogueFilter } from '../access/caller';
import type { CallClient, CallRequest, TaskLink } from '../calls/call';
import { CallService } from '../calls/call.service';
import type { PendingResult } from '../calls/input-rounds';
import type { CallContext } from '../catalogue/call-context';
import { CatalogueService } from '../catalogue/catalogue.service';
import { SERVER_INFO } from '../common/version';
import type { Arrival } from '../observability/tracing/mcp-spans';
import { InputService } from './input/input.service';
import { SubscriptionsService } from './subscriptions.service';
import { CoreTasks, WITHOUT_TASK } from './tasks/core-tasks.service';
import { TasksExtension } from './tasks/tasks-extension.service';
import { callerIn, callerOf, requestIn, reservationIn } from './transports/mcp-port';
import { ParamHeaders } from './transports/param-headers.service';

export const TRANSPORTS = Symbol('MCP transports');

// Failing to notify a disconnected client must not fail its call.
const ignore = (): void => undefined;

/** An SDK server instance and its caller. */
interface Binding {
  readonly mcp: McpServer;
  readonly session: McpSessionSeed;
  /** As it was at the first request. See `callerAt`. */
  readonly caller: Caller;
}

/**
 * Each request in a session uses its own current rights, and the tool filter that the session
 * chose.
 */
function callerAt({ caller }: Binding, { http }: ServerContext): Caller {
  const now = callerIn(http?.authInfo);
  return !now || now === caller
    ? caller
    : { ...now, filter: caller.filter, filesUrl: caller.filesUrl };
}

/**
 * mcp-nest with the catalogue in place of its own tool list, which it scans on every call and
 * validates in one shared Ajv, where a single odd schema would break the list for everyone.
 */
@Injectable()
export class BoxStrategy extends McpStrategy {
  /** Set before the transports start. */
  stdioFilter?: CatalogueFilter;

  constructor(
    @Inject(TRANSPORTS) transports: McpTransport[],
    catalogue: CatalogueService,
    private readonly calls: CallService,
    private readonly input: InputService,
    private readonly subscriptions: SubscriptionsService,
    private readonly paramHeaders: ParamHeaders,
    private readonly coreTasks: CoreTasks,
    private readonly tasksExtension: TasksExtension,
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

  /** Calls a `@Tool` method as Nest does: through its guards, pipes, interceptors and filters. */
  invokerOf(method: unknown): (args: object, context: CallContext) => Promise<unknown> {
    const handler = [...this.getHandlers().values()].find(
      ({ extras }) => extras?.mcpMethodRef === method,
    );
    if (!handler) throw new Error('A @Tool method has no handler. Is its name taken?');
    return async (args, context) =>
      firstValueFrom<unknown>(this.transformToObservable(await handler(args, context)));
  }

  override bindRequestHandlers(
    mcp: McpServer,
    session: McpSessionSeed,
    rawRequest?: unknown,
  ): void {
    const caller =
      session.transport === 'stdio' ? { ...ADMIN, filter: this.stdioFilter } : callerOf(rawRequest);
    const binding = { mcp, session, caller };
    this.bindLists(binding);
    this.bindCalls(binding);
    this.paramHeaders.bind(mcp, caller);
    const tasks = session.era === 'modern' ? this.tasksExtension : this.coreTasks;
    tasks.bind(mcp, (context) => callerAt(binding, context));
    if (!session.stateless && session.era !== 'modern') this.bindSubscriptions(binding);
  }

  private bindLists(binding: Binding): void {
    const { server } = binding.mcp;
    server.setRequestHandler('tools/list', async (_, context) => {
      const caller = callerAt(binding, context);
      const tools = await this.calls.list(caller, 'tools');
      return { tools: this.coreTasks.withTaskSupport(caller, tools) };
    });
    server.setRequestHandler('prompts/list', async (_, context) => ({
      prompts: await this.calls.list(callerAt(binding, context), 'prompts'),
    }));
    server.setRequestHandler('resources/list', async (_, context) => ({
      resources: await this.calls.list(callerAt(binding, context), 'resources'),
    }));
    server.setRequestHandler('resources/templates/list', async (_, context) => ({
      resourceTemplates: await this.calls.list(callerAt(binding, context), 'resourceTemplates'),
    }));
  }

  private bindCalls(binding: Binding): void {
    const { server } = binding.mcp;
    server.setRequestHandler('tools/call', ({ method, params }, context) =>
      this.run(
        binding,
        context,
        { method, params: { name: params.name, arguments: params.arguments ?? {} } },
        this.taskLinkOf(binding, context, params.task !== undefined),
      ),
    );
    server.setRequestHandler('resources/read', ({ method, params: { uri } }, context) =>
      this.run(binding, context, { method, params: { uri } }),
    );
    server.setRequestHandler('prompts/get', ({ method, params }, context) =>
      this.run(binding, context, {
        method,
        params: { name: params.name, arguments: params.arguments ?? {} },
      }),
    );
    server.setRequestHandler('completion/complete', ({ method, params: given }, context) => {
      const { _meta, ...params } = given;
      return this.run(binding, context, { method, params });
    });
  }

  private bindSubscriptions(binding: Binding): void {
    const { mcp } = binding;
    mcp.server.registerCapabilities({ resources: { subscribe: true } });
    mcp.server.setRequestHandler('resources/subscribe', ({ params }, context) => {
      this.subscriptions.subscribe(mcp, callerAt(binding, context), params.uri);
      return {};
    });
    mcp.server.setRequestHandler('resources/unsubscribe', ({ params }) => {
      this.subscriptions.unsubscribe(mcp, params.uri);
      return {};
    });
  }

  private taskLinkOf(
    { mcp, session }: Binding,
    context: ServerContext,
    hasTask: boolean,
  ): TaskLink {
    if (session.era === 'modern') return this.tasksExtension.linkFor(capabilitiesIn(context));
    return hasTask ? this.coreTasks.linkFor(mcp, context) : WITHOUT_TASK;
  }

  private run<Outcome>(
    binding: Binding,
    context: ServerContext,
    request: CallRequest,
    tasks?: TaskLink,
  ): Promise<Outcome> {
    const call = this.start(binding, context, request, tasks);
    const { signal } = context.mcpReq;
    if (signal.aborted) call.cancel();
    else signal.addEventListener('abort', call.cancel);
    return call.result as Promise<Outcome>;
  }

  private start(
    binding: Binding,
    context: ServerContext,
    request: CallRequest,
    tasks?: TaskLink,
  ): PendingResult {
    const { mcp, session } = binding;
    const caller = callerAt(binding, context);
    const { mcpReq } = context;
    const listener = { ...listenerOf(context), tasks, arrival: arrivalOf(binding, context) };
    if (session.era !== 'modern') {
      // Without a session, the client's answer could not be matched to this request.
      if (session.stateless) return this.calls.start(caller, request, listener);
      return this.input.inSession(caller, request, listener, mcp, mcpReq.id);
    }
    if (request.method === 'completion/complete')
      return this.calls.start(caller, request, listener);
    return this.input.inRounds(caller, request, {
      listener,
      clientCapabilities: capabilitiesIn(context),
      inputResponses: mcpReq.inputResponses,
      requestState: mcpReq.requestState<string>(),
    });
  }
}

function capabilitiesIn({ mcpReq }: ServerContext): ClientCapabilities | undefined {
  const envelope = mcpReq.envelope as Record<string, ClientCapabilities> | undefined;
  return envelope?.[CLIENT_CAPABILITIES_META_KEY];
}

function arrivalOf({ mcp, session }: Binding, context: ServerContext): Arrival {
  const { id, _meta, envelope } = context.mcpReq;
  const http = requestIn(context.http?.authInfo);
  return {
    transport: session.transport === 'stdio' ? 'stdio' : 'http',
    http,
    meta: _meta,
    requestId: id,
    sessionId: context.sessionId,
    protocolVersion:
      (envelope as Record<string, string> | undefined)?.[PROTOCOL_VERSION_META_KEY] ??
      mcp.server.getNegotiatedProtocolVersion() ??
      http?.headers['mcp-protocol-version']?.toString(),
  };
}

function listenerOf({ mcpReq: request, http }: ServerContext): CallClient {
  const progressToken = request._meta?.progressToken;
  return {
    reservation: reservationIn(http?.authInfo),
    log: ({ level, data, logger }) => void request.log(level, data, logger).catch(ignore),
    reportProgress: (progress) => {
      if (progressToken === undefined) return;
      const params = { ...progress, progressToken };
      request.notify({ method: 'notifications/progress', params }).catch(ignore);
    },
  };
}
