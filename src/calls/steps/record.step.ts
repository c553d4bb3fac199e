import { type CallToolResult, ProtocolError, type Result } from '@modelcontextprotocol/server';
import { Injectable, Logger } from '@nestjs/common';
import { actorId } from '../../common/caller-ids';
import { CANCELLED, CANCELLED_BY_ADMIN, errorTextOf, isToolError } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { CallLogService } from '../../observability/activity/call-log.service';
import type { FinishedCall } from '../../observability/activity/finished-call';
import type { Outcome } from '../../storage/logs/call-log.repository';
import { type Call, CallRefusedError, type CallStep } from '../call';
import { failureResult } from '../call-failure';
import { argumentsWithoutFiles } from '../files/file-arguments';

/** Writes down how a call ends: in the call log, the audit trail and the server's own log. */
@Injectable()
export class RecordStep implements CallStep {
  private readonly logger = new Logger('Calls');

  constructor(
    private readonly callLog: CallLogService,
    private readonly settings: Settings,
  ) {}

  async handle(call: Call, next: () => Promise<Result>): Promise<Result> {
    let result: Result;
    try {
      result = await resultOf(call, next);
    } catch (error) {
      if (call.cancelledBy) (error as ProtocolError).message = CANCELLED_BY_ADMIN;
      this.record(call, (error as ProtocolError).message);
      throw error;
    }
    if (call.cancelledBy && isToolError(result)) result = namingTheAdmin(result);
    // The server that takes it over records it.
    if (call.abortReason === 'released') return result;
    const finished = this.record(call, isToolError(result) ? errorTextOf(result) : undefined);
    if (finished.outcome === 'ok' && call.target?.entry.scope === 'admin') {
      await this.callLog.audit(finished, call.target.entry.hostArgument?.name);
    }
    return result;
  }

  private record(call: Call, error?: string): FinishedCall {
    const { id, caller, name, output } = call;
    const finished: FinishedCall = {
      id,
      parentId: call.parent?.id,
      caller,
      name,
      args: argumentsWithoutFiles(call),
      output,
      source: call.target?.entry,
      outcome: error === undefined ? 'ok' : failureOutcome(call),
      error,
      durationMs: performance.now() - call.startedAt,
      endedAt: Date.now(),
    };
    this.callLog.record(finished);
    if (finished.source) this.logEnding(finished);
    return finished;
  }

  // Arguments and results may hold secrets, so the server's own log gets neither.
  private logEnding({ caller, name, outcome, durationMs }: FinishedCall): void {
    const failed = outcome !== 'ok';
    if (!failed && this.settings.general.logLevel !== 'debug') return;
    const line = `${name}, called by ${actorId(caller)}, ${failed ? 'failed' : 'ended'} after ${durationMs.toFixed(1)} ms`;
    if (failed) this.logger.log(line);
    else this.logger.debug(line);
  }
}

async function resultOf(call: Call, next: () => Promise<Result>): Promise<Result> {
  try {
    return await next();
  } catch (error) {
    if (error instanceof CallRefusedError) call.refusal = error;
    return failureResult(call, error);
  }
}

/** Adds that an admin cancelled the call, which the tool cannot know. Keeps the rest, such as its output. */
function namingTheAdmin(result: CallToolResult): CallToolResult {
  const rest = result.content.filter((block) => block.type !== 'text' || block.text !== CANCELLED);
  return { ...result, content: [{ type: 'text', text: CANCELLED_BY_ADMIN }, ...rest] };
}

export function failureOutcome({ target, refusal, context }: Call): Outcome {
  if (refusal || !target) return 'refused';
  return context.signal.aborted ? 'cancelled' : 'error';
}
