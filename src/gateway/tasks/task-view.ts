import type { Task } from '@modelcontextprotocol/core/ext/tasks';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { describeCancellation, describeStatus } from '../../calls/background/call-status';
import { INTERNAL_ERROR, Refusal } from '../../common/refusals';
import { isOpen, type StoredCall } from '../../storage/calls/stored-calls.repository';

const MIN_POLL_MS = 250;
const MAX_POLL_MS = 5000;
const logger = new Logger('Tasks');

/** A stored call as a task. Any ending other than success or cancellation is `failed`. */
export function taskOf(call: StoredCall, keptSeconds: number, now = Date.now()): Task {
  const status = statusOf(call);
  const ageMs = Math.max(
    0,
    (isOpen(call) ? now : Date.parse(call.updated_at)) - Date.parse(call.created_at),
  );
  return {
    taskId: call.id,
    status,
    statusMessage: messageOf(call, status),
    createdAt: call.created_at,
    lastUpdatedAt: call.updated_at,
    // `ttl` counts from creation but retention counts from the end, so it grows while the call
    // runs.
    ttlMs: Math.round(ageMs + keptSeconds * 1000),
    pollIntervalMs: Math.round(Math.min(MAX_POLL_MS, Math.max(MIN_POLL_MS, ageMs / 10))),
  };
}

function statusOf(call: StoredCall): Task['status'] {
  // A task stays cancelled, even if its call runs to its end before it can be stopped.
  if (call.cancel_requested || call.status === 'cancelled') return 'cancelled';
  if (isOpen(call)) return call.questions ? 'input_required' : 'working';
  const hasResult = call.status === 'completed' && call.result_bytes !== undefined;
  return hasResult && call.failure === undefined ? 'completed' : 'failed';
}

function messageOf(call: StoredCall, status: Task['status']): string | undefined {
  if (status === 'completed') return undefined;
  return status === 'cancelled'
    ? describeCancellation(call)
    : (call.failure ?? describeStatus(call));
}

/**
 * Maps the errors of a task request to safe messages. The SDK would send any error's message to the
 * client.
 */
export function withProtocolErrors<Args extends unknown[], Outcome>(
  handler: (...args: Args) => Promise<Outcome>,
): (...args: Args) => Promise<Outcome> {
  return (...args) =>
    handler(...args).catch((error: unknown) => {
      if (error instanceof ProtocolError) throw error;
      const { InvalidParams, InternalError } = ProtocolErrorCode;
      if (error instanceof Refusal)
        throw new ProtocolError(error.status < 500 ? InvalidParams : InternalError, error.message);
      logger.error(error);
      throw new ProtocolError(InternalError, INTERNAL_ERROR);
    });
}
