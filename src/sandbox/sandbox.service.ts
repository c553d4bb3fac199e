import { ElicitRequestURLParamsSchema } from '@modelcontextprotocol/core';
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  UrlElicitationRequiredError,
} from '@modelcontextprotocol/server';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { z } from 'zod';
import { toolError } from '../common/tool-error';
import { Settings } from '../config/settings';
import { type BackendStatus, SandboxBackend } from './backends/sandbox-backend';
import { type ContentMethod, toContentResult } from './content-results';
import { DisksService } from './limits/disks.service';
import type { Policy } from './policy';
import { ErrorAnswer, GuestError, NotStartedError, NoWorkerError } from './pool/pool.errors';
import type { Member } from './pool/worker-group';
import { WorkerPool } from './pool/worker-pool';
import type { Program } from './program';
import type { SandboxCall } from './sandbox-call';
import { LoadError, SandboxUnavailableError } from './sandbox.errors';
import { type Listings, readListings } from './workers/listings';
import type { Worker } from './workers/worker';

export interface Inspection {
  readonly program: Program;
  readonly listings: Listings;
}

/** A guest says itself that a call has not begun, and could say so for ever. */
const MAX_ATTEMPTS = 32;
const HANDED_BACK = `The tool's workers handed the call back ${MAX_ATTEMPTS} times, saying that it had not begun.`;
const NO_ANSWER = { code: undefined, data: undefined };
const URL_ELICITATION: number = ProtocolErrorCode.UrlElicitationRequired;

const urlElicitations = z.object({ elicitations: z.array(ElicitRequestURLParamsSchema).min(1) });

/** Imports and runs uploaded code, outside the server's process. */
@Injectable()
export class SandboxService implements OnApplicationShutdown {
  private readonly pool: WorkerPool;

  constructor(
    private readonly backend: SandboxBackend,
    private readonly disks: DisksService,
    settings: Settings,
  ) {
    this.pool = new WorkerPool(backend, settings.limits);
  }

  get status(): BackendStatus {
    return this.backend.status;
  }

  cannotHonour(policy: Policy): string | undefined {
    return this.backend.cannotHonour(policy);
  }

  /**
   * Imports the code in a worker of its own, and returns what it declares, unchecked.
   * Rejects with `LoadError` or `SandboxUnavailableError`.
   */
  async inspect(
    candidate: Omit<Program, 'pins'>,
    requirements: readonly string[],
  ): Promise<Inspection> {
    const program = { ...candidate, pins: await this.backend.resolve(requirements) };
    let member: Member | undefined;
    try {
      member = await this.pool.acquire(program, 'inspection');
      const listings = await readListings(member.worker);
      // A default value or a description may have been made from a secret.
      return { program, listings: program.mask?.value(listings) ?? listings };
    } catch (error) {
      if (error instanceof NoWorkerError) throw new SandboxUnavailableError(error.message);
      if (!(error instanceof GuestError)) throw error;
      throw new LoadError(program.mask?.text(error.message) ?? error.message);
    } finally {
      if (member) await this.pool.discard(member);
    }
  }

  /**
   * Whatever the tool or the sandbox does wrong comes back as an `isError` result. Rejects with
   * `UrlElicitationRequiredError` where the tool raises that.
   */
  call(
    program: Program,
    toolName: string,
    args: unknown,
    context: SandboxCall,
  ): Promise<CallToolResult> {
    return this.run(program, context, (worker) => worker.call(toolName, args, context), toolError);
  }

  /** Resolves to the checked result, or rejects with `ProtocolError`. */
  request(
    program: Program,
    method: ContentMethod,
    params: object,
    context: SandboxCall,
  ): Promise<Record<string, unknown>> {
    const call = { label: method, context };
    return this.run(
      program,
      context,
      async (worker) => toContentResult(method, await worker.request(method, params, call)),
      (message, cause) => {
        const { code, data } = cause instanceof ErrorAnswer ? cause : NO_ANSWER;
        // SDK 1 gives every exception the code 0.
        throw new ProtocolError(code || ProtocolErrorCode.InternalError, message, data);
      },
    );
  }

  private async run<Result>(
    program: Program,
    context: SandboxCall,
    work: (worker: Worker) => Promise<Result>,
    fail: (message: string, cause: unknown) => Result,
    attempt = 1,
  ): Promise<Result> {
    if (attempt > MAX_ATTEMPTS) return fail(HANDED_BACK, undefined);
    const refusal = this.disks.hasRoom(program) ? undefined : await this.disks.refusal(program);
    if (refusal) return fail(refusal, undefined);
    let member: Member | undefined;
    try {
      member = await this.pool.acquire(program, context.caller.id, context.signal, context.depth);
      return await work(member.worker);
    } catch (error) {
      if (!(error instanceof NotStartedError)) {
        const elicitation = member && urlElicitationIn(error);
        if (elicitation) throw elicitation;
        return fail(explain(error, program, member !== undefined), error);
      }
      member?.team.noteHoldUp();
    } finally {
      if (member) this.pool.release(member);
      this.disks.noteUse(program);
    }
    return this.run(program, context, work, fail, attempt + 1);
  }

  /** Running and waiting calls finish, and then the program's workers end. */
  retire(program: Program): void {
    this.pool.retire(program);
  }

  onApplicationShutdown(): Promise<void> {
    return this.pool.close();
  }
}

function urlElicitationIn(error: unknown): Error | undefined {
  if (!(error instanceof ErrorAnswer) || error.code !== URL_ELICITATION) return undefined;
  const { data } = urlElicitations.safeParse(error.data);
  return data && new UrlElicitationRequiredError(data.elicitations, error.message);
}

/** Rethrows what is a fault of the server itself. */
function explain(error: unknown, program: Program, wasLoaded: boolean): string {
  if (error instanceof NoWorkerError || error instanceof SandboxUnavailableError) {
    return error.message;
  }
  if (!(error instanceof GuestError || error instanceof LoadError)) throw error;
  if (wasLoaded) return error.message;
  return `The upload "${program.name}" could not be loaded: ${error.message}`;
}
