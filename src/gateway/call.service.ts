import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
  type Tool,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { hostsWithin } from '../access/reach';
import type { CallContext } from '../common/call-context';
import { CallTrace } from '../common/call-trace';
import { Cancellation } from '../common/cancellation';
import { errorTextOf, toolError } from '../common/tool-error';
import { isUrlElicitation } from '../common/url-elicitation';
import { ReadinessService } from '../observability/readiness.service';
import { invalidArguments } from './builtin-tool';
import type { Call, ClientLink } from './call';
import { CallLimits, type CallRefusal, STOPPING } from './call-limits.service';
import { CallRecorder } from './call-recorder.service';
import { CatalogueService, type CatalogueTool } from './catalogue.service';
import type { Definitions, Kind } from './claims';
import { type ContentRequest, targetOf } from './content-request';
import { CALL_TOOL, DiscoveryTools, forwardedCall } from './discovery/discovery.tools';
import { RunningCalls } from './running-calls.service';

export interface ToolRequest {
  readonly name: string;
  readonly args: Record<string, unknown>;
}

export interface CallOptions {
  /** Made by a caller who wants to read it afterwards, or who calls from within another call. */
  readonly trace?: CallTrace;
  /** Hears of a limit that kept the call from running, which its result only puts in words. */
  readonly onRefusal?: (refusal: CallRefusal) => void;
}

/** Many clients list once and never again, so a list briefly waits for start-up imports. */
const START_UP_WAIT_MS = 20_000;

type Context = { -readonly [Key in keyof CallContext]: CallContext[Key] };

/** The one path that every call, read, get and completion takes: authorise, limit, run, record. */
@Injectable()
export class CallService {
  constructor(
    private readonly catalogue: CatalogueService,
    private readonly discovery: DiscoveryTools,
    private readonly limits: CallLimits,
    private readonly running: RunningCalls,
    private readonly recorder: CallRecorder,
    private readonly readiness: ReadinessService,
  ) {}

  async list<K extends Kind>(caller: Caller, kind: K): Promise<Definitions[K][]> {
    if (kind === 'tools' && caller.view?.compact)
      return this.discovery.definitions as Definitions[K][];
    await this.upToDate();
    return this.catalogue.listFor(caller, kind);
  }

  /** Of the tool that a call by this name would run at this moment. */
  definitionFor(caller: Caller, name: string): Tool | undefined {
    const tool = this.catalogue.findFor(caller, 'tools', name)?.definition;
    if (tool && !caller.view?.compact) return tool;
    return this.discovery.definitions.find((each) => each.name === name) ?? tool;
  }

  /**
   * Rejects for a tool that the caller cannot see, and with a tool's URL-elicitation error. Any
   * other failure is an error result.
   */
  start(
    caller: Caller,
    request: ToolRequest,
    client: ClientLink,
    options?: CallOptions,
  ): Call<CallToolResult> {
    const context = contextOf(caller, client, options?.trace);
    return this.running.track(context, this.call(request, context, options));
  }

  startContent(caller: Caller, request: ContentRequest, client: ClientLink): Call<Result> {
    const context = contextOf(caller, client);
    return this.running.track(context, this.serve(request, context));
  }

  private call(
    request: ToolRequest,
    context: Context,
    options?: CallOptions,
  ): Promise<CallToolResult> {
    const { caller, trace } = context;
    const { name } = request;
    const tool = this.catalogue.findFor(caller, 'tools', name);
    // An upload keeps either name, except toward a client that was shown these two alone.
    if (!trace.parent && (!tool || caller.view?.compact)) {
      if (name === CALL_TOOL.name) return this.forward(request.args, context, options);
      if (name === this.discovery.search.definition.name)
        return this.run(this.discovery.search, request, context, options);
    }
    return tool
      ? this.run(tool, request, context, options)
      : this.findAndRun(request, context, options);
  }

  private async forward(
    args: object,
    context: Context,
    options?: CallOptions,
  ): Promise<CallToolResult> {
    const { data, error } = forwardedCall.safeParse(args);
    if (error) return invalidArguments(error);
    const request = { name: data.name, args: data.arguments };
    const tool = this.catalogue.findFor(context.caller, 'tools', request.name);
    if (tool) return this.run(tool, request, context, options);
    return this.findAndRun(request, context, options).catch((failure: ProtocolError) => {
      const { message } = failure;
      if (isUrlElicitation(failure)) throw failure;
      return toolError(`${message}. Find its name with search_tools.`);
    });
  }

  private async findAndRun(
    request: ToolRequest,
    context: Context,
    options?: CallOptions,
  ): Promise<CallToolResult> {
    await this.upToDate();
    const tool = this.catalogue.findFor(context.caller, 'tools', request.name);
    if (tool) return this.run(tool, request, context, options);
    const unknown = `Unknown tool: ${request.name}`;
    this.limits.charge(context.caller);
    this.recorder.record(context, request, undefined, 'refused', unknown);
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, unknown);
  }

  private async run(
    tool: CatalogueTool,
    request: ToolRequest,
    context: Context,
    options?: CallOptions,
  ): Promise<CallToolResult> {
    const refusal = this.limits.refusal(request.args, context);
    if (refusal) {
      options?.onRefusal?.(refusal);
      this.recorder.record(context, request, tool, 'refused', refusal.message);
      return toolError(refusal.message);
    }
    const { reach } = context.caller;
    if (reach && !tool.origin) context.mayUseHost = hostsWithin(reach, request);
    let result: CallToolResult;
    try {
      result = await tool.call(request.args, context);
    } catch (error) {
      if (isUrlElicitation(error)) {
        this.recorder.record(context, request, tool, 'error', error.message);
        throw error;
      }
      result = toolError(this.recorder.explain(error, context));
    }
    if (!result.isError) {
      const finished = this.recorder.record(context, request, tool, 'ok');
      if (tool.scope === 'admin') await this.recorder.audit(finished);
      return result;
    }
    this.recorder.record(context, request, tool, 'error', errorTextOf(result));
    if (!this.running.stopping) return result;
    return { ...result, content: [...result.content, { type: 'text', text: STOPPING }] };
  }

  private async serve(request: ContentRequest, context: Context): Promise<Result> {
    const target = targetOf(request);
    if (!target.find(this.catalogue, context.caller)) await this.upToDate();
    const content = target.find(this.catalogue, context.caller);
    const logged = { name: request.method, args: request.params };
    const refusal = content && this.limits.refusal(request.params, context);
    if (!content || refusal) {
      const error = refusal
        ? new ProtocolError(ProtocolErrorCode.InternalError, refusal.message)
        : target.notFound();
      this.recorder.record(context, logged, content, 'refused', error.message);
      throw error;
    }
    try {
      const answer = await content.request(request.method, request.params, context);
      const result = target.narrow?.(answer, this.catalogue, content, context.caller) ?? answer;
      this.recorder.record(context, logged, content, 'ok');
      return result;
    } catch (cause) {
      const error =
        cause instanceof ProtocolError
          ? cause
          : new ProtocolError(
              ProtocolErrorCode.InternalError,
              this.recorder.explain(cause, context),
            );
      this.recorder.record(context, logged, content, 'error', error.message);
      throw error;
    }
  }

  async upToDate(): Promise<void> {
    await this.readiness.settled(START_UP_WAIT_MS);
    await this.catalogue.refreshed();
  }
}

function contextOf(caller: Caller, client: ClientLink, trace = new CallTrace()): Context {
  const { reportProgress, log, clientCapabilities, ask } = client;
  return {
    caller,
    trace,
    cancellation: new Cancellation(),
    reportProgress,
    log,
    clientCapabilities,
    ask,
  };
}
