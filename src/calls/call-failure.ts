import { ProtocolError, ProtocolErrorCode, type Result } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { INTERNAL_ERROR } from '../common/refusals';
import { CANCELLED, toolError } from '../common/tool-error';
import { type Call, CallRefusedError } from './call';

const logger = new Logger('Calls');

/**
 * Converts an error for the client: an error result for a tool call, and a thrown `ProtocolError`
 * otherwise.
 */
export function failureResult(call: Call, error: unknown): Result {
  if (error instanceof ProtocolError) throw error;
  const message = messageOf(call, error);
  if (call.request.method === 'tools/call') return toolError(message);
  throw new ProtocolError(ProtocolErrorCode.InternalError, message);
}

/** The details of an unexpected error go only to the log. */
function messageOf({ context }: Call, error: unknown): string {
  if (error instanceof CallRefusedError) return error.message;
  if (context.signal.aborted) return CANCELLED;
  logger.error(error);
  return INTERNAL_ERROR;
}
