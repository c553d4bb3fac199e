import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Result,
} from '@modelcontextprotocol/server';
import { type BeforeApplicationShutdown, Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../access/caller';
import type { CallContext } from '../common/call-context';
import { Cancellation } from '../common/cancellation';
import { nestsDeeperThan } from '../common/exact-json';
import { toolError } from '../common/tool-error';
import { quoteLimit } from '../config/limit';
import { Settings } from '../config/settings';
import { ReadinessService } from '../observability/readiness.service';
import type { Call, ClientLink } from './call';
import { CatalogueService, type CatalogueTool } from './catalogue.service';
import type { Definitions, Kind } from './claims';
import { type ContentRequest, targetOf } from './content-request';

export interface ToolRequest {
  readonly name: string;
  readonly args: Record<string, unknown>;
}

/** Many clients list once and never again, so a list briefly waits for start-up imports. */
const START_UP_WAIT_MS = 20_000;
/** How long cancelled calls get to clean up when the server stops. */
const CLEAN_UP_MS = 5_000;

const STOPPING = 'The server is stopping.';
const NOT_RUN = `${STOPPING} Nothing was run; retry shortly.`;
const CANCELLED = 'The call was cancelled.';
const INTERNAL = "Internal error; the server's log has the details.";

interface Context extends CallContext {
  readonly caller: Caller;
}

/** The one path that every call, read, get and completion takes: authorise, limit, run, record. */
@Injectable()
export class CallService implements BeforeApplicationShutdown {
  private readonly logger = new Logger('Calls');
  private readonly running = new Map<Cancellation, Promise<unknown>>();
  private stopping = false;

  constructor(
    private readonly catalogue: CatalogueService,
    private readonly readiness: ReadinessService,
    private readonly settings: Settings,
  ) {}

  async list<K extends Kind>(caller: Caller, kind: K): Promise<Definitions[K][]> {
    await this.upToDate();
    return this.catalogue.listFor(caller, kind);
  }

  /** Rejects for a tool that the caller cannot see. Any other failure is an error result. */
  start(caller: Caller, request: ToolRequest, client: ClientLink): Call<CallToolResult> {
    const context = contextOf(caller, client);
    return this.track(context, this.call(request, context));
  }

  startContent(caller: Caller, request: ContentRequest, client: ClientLink): Call<Result> {
    const context = contextOf(caller, client);
    return this.track(context, this.serve(request, context));
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await this.drain(this.settings.limits.shutdownSeconds * 1000);
    for (const cancellation of this.running.keys()) cancellation.cancel();
    await this.drain(CLEAN_UP_MS);
  }

  private track<Outcome>({ cancellation }: Context, result: Promise<Outcome>): Call<Outcome> {
    const forget = (): boolean => this.running.delete(cancellation);
    this.running.set(cancellation, result.then(forget, forget));
    const cancel = (): void => {
      if (this.running.has(cancellation)) cancellation.cancel();
    };
    return { result, cancel };
  }

  private async call({ name, args }: ToolRequest, context: Context): Promise<CallToolResult> {
    const { caller } = context;
    if (!this.catalogue.findFor(caller, 'tools', name)) await this.upToDate();
    const tool = this.catalogue.findFor(caller, 'tools', name);
    if (!tool) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${name}`);
    }
    const startedAt = performance.now();
    const refusal = this.refusal(args);
    const result = refusal ? toolError(refusal) : await this.run(tool, args, context);
    this.record(caller, name, result.isError === true, startedAt);
    return result;
  }

  private async serve(request: ContentRequest, context: Context): Promise<Result> {
    const { caller } = context;
    const target = targetOf(request);
    if (!target.find(this.catalogue, caller)) await this.upToDate();
    const content = target.find(this.catalogue, caller);
    if (!content) throw target.notFound();
    const startedAt = performance.now();
    let failed = false;
    try {
      const refusal = this.refusal(request.params);
      if (refusal) throw new ProtocolError(ProtocolErrorCode.InternalError, refusal);
      return await content.request(request.method, request.params, context);
    } catch (error) {
      failed = true;
      if (error instanceof ProtocolError) throw error;
      throw new ProtocolError(ProtocolErrorCode.InternalError, this.explain(error, context));
    } finally {
      this.record(caller, `${target.label} of ${content.provider}`, failed, startedAt);
    }
  }

  private async upToDate(): Promise<void> {
    await this.readiness.settled(START_UP_WAIT_MS);
    await this.catalogue.refreshed();
  }

  private refusal(args: object): string | undefined {
    const { limits } = this.settings;
    if (this.stopping) return NOT_RUN;
    if (!nestsDeeperThan(args, limits.depth)) return undefined;
    return `The arguments are nested too deep (${quoteLimit(limits, 'depth')}).`;
  }

  private async run(
    tool: CatalogueTool,
    args: ToolRequest['args'],
    context: Context,
  ): Promise<CallToolResult> {
    try {
      const result = await tool.call(args, context);
      if (!(this.stopping && result.isError)) return result;
      return { ...result, content: [...result.content, { type: 'text', text: STOPPING }] };
    } catch (error) {
      return toolError(this.explain(error, context));
    }
  }

  private explain(error: unknown, { cancellation }: Context): string {
    if (cancellation.cancelled) return CANCELLED;
    this.logger.error(error);
    return INTERNAL;
  }

  // Arguments and results may hold secrets, so neither is logged.
  private record(caller: Caller, name: string, failed: boolean, startedAt: number): void {
    if (!failed && this.settings.general.logLevel !== 'debug') return;
    const ms = (performance.now() - startedAt).toFixed(1);
    const line = `${name}, called by ${caller.id}, ${failed ? 'failed' : 'ended'} after ${ms} ms`;
    if (failed) this.logger.log(line);
    else this.logger.debug(line);
  }

  private async drain(maxWaitMs: number): Promise<void> {
    if (this.running.size === 0) return;
    const calls = Promise.all(this.running.values());
    await Promise.race([calls, sleep(maxWaitMs, null, { ref: false })]);
    // The transports write the last results a few turns later.
    await sleep(50);
  }
}

function contextOf(caller: Caller, client: ClientLink): Context {
  const { reportProgress, log, clientCapabilities, ask } = client;
  return { caller, cancellation: new Cancellation(), reportProgress, log, clientCapabilities, ask };
}
