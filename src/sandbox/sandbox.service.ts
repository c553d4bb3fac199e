import { ElicitRequestURLParamsSchema } from '@modelcontextprotocol/core';
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/server';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { z } from 'zod';
import { rootCallerId } from '../common/caller-ids';
import { toolError } from '../common/tool-error';
import { featureRefusal, type ProgramFeature } from './backends/capabilities';
import { BackendDefinition, type BackendStatus, SandboxBackend } from './backends/sandbox-backend';
import { DisksService } from './limits/disks.service';
import { isOwnPackage } from './own-package';
import { PoolMetrics } from './pool/pool-metrics';
import type { Lease } from './pool/worker-group';
import { WorkerPool } from './pool/worker-pool';
import type {
  ContentMethod,
  Instance,
  Policy,
  Program,
  ResolveOptions,
  SandboxCall,
} from './program';
import {
  GuestError,
  GuestRpcError,
  LoadError,
  NotStartedError,
  NoWorkerError,
  SandboxUnavailableError,
} from './sandbox.errors';
import { toContentResult } from './workers/guest-message';
import type { Listings } from './workers/listings';
import type { Worker } from './workers/worker';

/**
 * A call is requeued when its guest reports that it did not start. This stops a guest from doing so
 * forever.
 */
const MAX_ATTEMPTS = 32;
/** After that, a call gets a worker to itself, where nothing can keep it from starting. */
const CONCURRENT_ATTEMPTS = 2;
const INSPECTION = { callerId: 'inspection', owner: 'inspection', depth: 0 };
const HANDED_BACK = `The call was sent to a worker ${MAX_ATTEMPTS} times, and none of them started it.`;
const URL_ELICITATION: number = ProtocolErrorCode.UrlElicitationRequired;

const urlElicitations = z.object({ elicitations: z.array(ElicitRequestURLParamsSchema).min(1) });

/** Imports and runs uploaded code, outside the server's process. */
@Injectable()
export class SandboxService implements OnApplicationShutdown {
  constructor(
    private readonly pool: WorkerPool,
    private readonly backend: SandboxBackend,
    private readonly definition: BackendDefinition,
    private readonly disks: DisksService,
    private readonly metrics: PoolMetrics,
  ) {}

  get status(): BackendStatus {
    return this.backend.status;
  }

  /** Throws `LoadError` with the reason, so that a source is refused before anything is fetched. */
  assertSupports(...features: ProgramFeature[]): void {
    for (const feature of features) {
      const refusal = featureRefusal(this.definition, feature);
      if (refusal) throw new LoadError(refusal);
    }
  }

  /** Turns PEP 508 requirements into the exact versions of a whole environment. */
  async resolve(
    requirements: readonly string[],
    options?: ResolveOptions,
  ): Promise<readonly string[]> {
    const wanted = requirements.filter((line) => !isOwnPackage(line));
    const pins = await this.backend.resolve(wanted, options);
    // Another package may depend on it, and E2B's pip cannot be told to leave it out.
    return pins.filter((pin) => !isOwnPackage(pin));
  }

  /** Rejects with `LoadError` where a worker could not start under the policy. Runs no code. */
  async checkPolicy(policy: Policy): Promise<void> {
    await this.backend.checkPolicy?.(policy);
  }

  /**
   * Loads the program in a worker of its own, and returns what it declares, unchecked.
   * Rejects with `LoadError` or `SandboxUnavailableError`.
   */
  async inspect(program: Program): Promise<Listings> {
    let lease: Lease | undefined;
    // It is loaded only once, so no replacement worker is started.
    this.pool.retire(program);
    try {
      const { progress } = program;
      progress?.begin('Installing what it needs, and starting it in a sandbox');
      lease = await this.pool.acquire(program, { ...INSPECTION, signal: progress?.signal });
      progress?.begin('Reading what it declares');
      const listings = await lease.pooled.worker.listings();
      // A default value or a description may have been made from a secret.
      return program.mask?.value(listings) ?? listings;
    } catch (error) {
      if (error instanceof NoWorkerError) throw new SandboxUnavailableError(error.message);
      if (!(error instanceof GuestError)) throw error;
      throw new LoadError(program.mask?.text(error.message) ?? error.message);
    } finally {
      if (lease) await this.pool.discard(lease);
    }
  }

  /** Its workers start when they are first needed. */
  instance(program: Program): Instance {
    return {
      call: (tool, args, context) => this.call(program, tool, args, context),
      request: (method, params, context) => this.request(program, method, params, context),
      retire: () => this.pool.retire(program),
    };
  }

  private call(
    program: Program,
    toolName: string,
    args: unknown,
    context: SandboxCall,
  ): Promise<CallToolResult> {
    const work = (worker: Worker): Promise<CallToolResult> => worker.call(toolName, args, context);
    return this.run(program, toolName, context, work, (message, cause) =>
      failedCall(context, message, cause),
    );
  }

  private request(
    program: Program,
    method: ContentMethod,
    params: object,
    context: SandboxCall,
  ): Promise<Record<string, unknown>> {
    const call = { label: method, context };
    return this.run(
      program,
      undefined,
      context,
      async (worker) => toContentResult(method, await worker.request(method, params, call)),
      (message, cause) => {
        const rpc = cause instanceof GuestRpcError ? cause : undefined;
        // SDK 1 gives every exception the code 0.
        throw new ProtocolError(rpc?.code || ProtocolErrorCode.InternalError, message, rpc?.data);
      },
    );
  }

  private async run<Result>(
    program: Program,
    tool: string | undefined,
    context: SandboxCall,
    work: (worker: Worker) => Promise<Result>,
    fail: (message: string, cause: unknown) => Result,
    attempt = 1,
  ): Promise<Result> {
    if (attempt > MAX_ATTEMPTS) return fail(HANDED_BACK, undefined);
    const refusal = await this.disks.refusal(program);
    if (refusal) return fail(refusal, undefined);
    let lease: Lease | undefined;
    try {
      const alone = attempt > CONCURRENT_ATTEMPTS || needsOwnInbox(program, context);
      lease = await this.acquire(program, tool, context, alone);
      return await work(lease.pooled.worker);
    } catch (error) {
      if (!(error instanceof NotStartedError)) {
        const elicitation = lease && urlElicitationIn(error);
        if (elicitation) throw elicitation;
        return fail(explain(error, program, lease !== undefined), error);
      }
      if (lease) lease.pooled.group.callsSinceRequeue = 0;
    } finally {
      if (lease) this.pool.release(lease);
      this.disks.noteUse(program);
    }
    return this.run(program, tool, context, work, fail, attempt + 1);
  }

  private async acquire(
    program: Program,
    tool: string | undefined,
    { caller, depth, signal }: SandboxCall,
    alone: boolean,
  ): Promise<Lease> {
    const began = performance.now();
    const request = {
      callerId: caller.id,
      owner: rootCallerId(caller),
      depth,
      signal,
      tool,
      alone,
    };
    const lease = await this.pool.acquire(program, request);
    this.metrics.observeWait((performance.now() - began) / 1000);
    return lease;
  }

  async onApplicationShutdown(): Promise<void> {
    await this.pool.close();
    await this.backend.close?.();
  }
}

/**
 * A tool's JSON-RPC error becomes an error result for the model. In a task it is thrown, since
 * tasks have a failed status.
 */
export function failedCall(context: SandboxCall, message: string, cause: unknown): CallToolResult {
  if (!(cause instanceof GuestRpcError) || !context.isTask?.()) return toolError(message);
  throw new ProtocolError(cause.code || ProtocolErrorCode.InternalError, message, cause.data);
}

/** With fresh isolation, a call in the same batch would otherwise see this one's files. */
function needsOwnInbox({ policy }: Program, { files, nested }: SandboxCall): boolean {
  return policy.isolation === 'fresh' && Boolean(files?.arguments ?? nested);
}

export function urlElicitationIn(error: unknown): Error | undefined {
  if (!(error instanceof GuestRpcError) || error.code !== URL_ELICITATION) return undefined;
  const { data } = urlElicitations.safeParse(error.data);
  return data && new UrlElicitationRequiredError(data.elicitations, error.message);
}

/** Turns an error into a message for the caller. Rethrows errors of the server itself. */
function explain(error: unknown, program: Program, wasLoaded: boolean): string {
  if (error instanceof NoWorkerError || error instanceof SandboxUnavailableError) {
    return error.message;
  }
  if (!(error instanceof GuestError || error instanceof LoadError)) throw error;
  if (wasLoaded) return error.message;
  return `The upload "${program.name}" could not be loaded: ${error.message}`;
}
