import type { CallToolResult } from '@modelcontextprotocol/server';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import type { CallContext } from '../common/call-context';
import { toolError } from '../common/tool-error';
import { Settings } from '../config/settings';
import { SandboxBackend, type BackendStatus } from './backends/sandbox-backend';
import { maskedContext } from './masked-context';
import { GuestError, NotStartedError, NoWorkerError } from './pool/pool.errors';
import type { Member } from './pool/team';
import { WorkerPool } from './pool/worker-pool';
import type { Program } from './program';
import { LoadError, SandboxUnavailableError } from './sandbox.errors';

/** Imports and runs uploaded code, outside the server's process. */
@Injectable()
export class SandboxService implements OnApplicationShutdown {
  private readonly pool: WorkerPool;

  constructor(
    private readonly backend: SandboxBackend,
    settings: Settings,
  ) {
    this.pool = new WorkerPool(backend, settings.limits);
  }

  get status(): BackendStatus {
    return this.backend.status;
  }

  /**
   * Imports the code in a worker of its own, and returns the tools that it declares, unchecked.
   * Rejects with `LoadError` or `SandboxUnavailableError`.
   */
  async inspect(
    candidate: Omit<Program, 'pins'>,
    requirements: readonly string[],
  ): Promise<{ program: Program; tools: unknown[] }> {
    const program = { ...candidate, pins: await this.backend.resolve(requirements) };
    let member: Member | undefined;
    try {
      member = await this.pool.acquire(program, 'inspection');
      return { program, tools: await member.worker.listTools() };
    } catch (error) {
      if (error instanceof NoWorkerError) throw new SandboxUnavailableError(error.message);
      if (!(error instanceof GuestError)) throw error;
      throw new LoadError(program.mask?.text(error.message) ?? error.message);
    } finally {
      if (member) await this.pool.discard(member);
    }
  }

  /** Whatever the tool or the sandbox does wrong comes back as an `isError` result. */
  call(
    program: Program,
    toolName: string,
    args: unknown,
    context: CallContext,
  ): Promise<CallToolResult> {
    const { mask } = program;
    if (!mask) return this.run(program, toolName, args, context);
    return this.run(program, toolName, args, maskedContext(context, mask)).then((result) =>
      mask.result(result),
    );
  }

  private async run(
    program: Program,
    toolName: string,
    args: unknown,
    context: CallContext,
  ): Promise<CallToolResult> {
    let member: Member | undefined;
    try {
      member = await this.pool.acquire(program, context.caller.id, context.cancellation);
      return await member.worker.call(toolName, args, context);
    } catch (error) {
      if (!(error instanceof NotStartedError)) {
        return toolError(explain(error, program, member !== undefined));
      }
      member?.team.noteHoldUp();
    } finally {
      if (member) this.pool.release(member);
    }
    return this.run(program, toolName, args, context);
  }

  /** Running and waiting calls finish, and then the program's workers end. */
  retire(program: Program): void {
    this.pool.retire(program);
  }

  onApplicationShutdown(): Promise<void> {
    return this.pool.close();
  }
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
