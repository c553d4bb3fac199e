import { setTimeout as sleep } from 'node:timers/promises';
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  type Tool,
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
import { CatalogueService, type CatalogueTool } from './catalogue.service';

export interface CallRequest extends Pick<CallContext, 'reportProgress' | 'log'> {
  readonly caller: Caller;
  readonly name: string;
  readonly args: Record<string, unknown>;
}

export interface Call {
  /** Rejects only with a `ProtocolError`, for a tool that the caller cannot see. */
  readonly result: Promise<CallToolResult>;
  /** Does nothing once the call has ended. */
  readonly cancel: () => void;
}

/** Many clients list once and never again, so a list briefly waits for start-up imports. */
const START_UP_WAIT_MS = 20_000;
/** How long cancelled calls get to clean up when the server stops. */
const CLEAN_UP_MS = 5_000;

const STOPPING = 'The server is stopping.';

/** The one path that every call takes: authorise, limit, run, record. */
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

  async list(caller: Caller): Promise<Tool[]> {
    await this.upToDate();
    return this.catalogue.listFor(caller);
  }

  start(request: CallRequest): Call {
    const cancellation = new Cancellation();
    const result = this.call(request, cancellation);
    const forget = (): boolean => this.running.delete(cancellation);
    this.running.set(cancellation, result.then(forget, forget));
    const cancel = (): void => {
      if (this.running.has(cancellation)) cancellation.cancel();
    };
    return { result, cancel };
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.stopping = true;
    await this.drain(this.settings.limits.shutdownSeconds * 1000);
    for (const cancellation of this.running.keys()) cancellation.cancel();
    await this.drain(CLEAN_UP_MS);
  }

  private async call(request: CallRequest, cancellation: Cancellation): Promise<CallToolResult> {
    const { caller, name } = request;
    if (!this.catalogue.findFor(caller, name)) await this.upToDate();
    const tool = this.catalogue.findFor(caller, name);
    if (!tool) {
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${name}`);
    }
    const startedAt = performance.now();
    const result = this.refusal(request) ?? (await this.run(tool, request, cancellation));
    this.record(request, result, performance.now() - startedAt);
    return result;
  }

  private async upToDate(): Promise<void> {
    await this.readiness.settled(START_UP_WAIT_MS);
    await this.catalogue.refreshed();
  }

  private refusal({ args }: CallRequest): CallToolResult | undefined {
    const { limits } = this.settings;
    if (this.stopping) return toolError(`${STOPPING} Nothing was run; retry shortly.`);
    if (!nestsDeeperThan(args, limits.depth)) return undefined;
    return toolError(`The arguments are nested too deep (${quoteLimit(limits, 'depth')}).`);
  }

  private async run(
    tool: CatalogueTool,
    { caller, args, reportProgress, log }: CallRequest,
    cancellation: Cancellation,
  ): Promise<CallToolResult> {
    try {
      const result = await tool.call(args, { caller, cancellation, reportProgress, log });
      if (!(this.stopping && result.isError)) return result;
      return { ...result, content: [...result.content, { type: 'text', text: STOPPING }] };
    } catch (error) {
      if (cancellation.cancelled) return toolError('The call was cancelled.');
      this.logger.error(error);
      return toolError("Internal error; the server's log has the details.");
    }
  }

  // Arguments and results may hold secrets, so neither is logged.
  private record({ caller, name }: CallRequest, { isError }: CallToolResult, ms: number): void {
    if (!isError && this.settings.general.logLevel !== 'debug') return;
    const line = `${name}, called by ${caller.id}, ${isError ? 'failed' : 'ended'} after ${ms.toFixed(1)} ms`;
    if (isError) this.logger.log(line);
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
