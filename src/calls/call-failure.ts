import { ProtocolError, ProtocolErrorCode, type Result } from '@modelcontextprotocol/server';
import { Logger } from '@nestjs/common';
import { INTERNAL_ERROR } from '../common/refusals';
import { CANCELLED, toolError } from '../common/tool-error';
import { type Call, CallRefusedError } from './call';

const logger = new Logger('Calls');

/** What the client gets for an error: a tool's is a result, and any other is thrown as a `ProtocolError`. */
export function failureResult(call: Call, error: unknown): Result {
  if (error instanceof ProtocolError) throw error;
  const message = messageOf(call, error);
  if (call.request.method === 'tools/call') return toolError(message);
  throw new ProtocolError(ProtocolErrorCode.InternalError, message);
}

/** The details of an error that nobody expected go to the log alone. */
function messageOf({ context }: Call, error: unknown): string {
  if (error instanceof CallRefusedError) return error.message;
  if (context.signal.aborted) return CANCELLED;
  logger.error(error);
  return INTERNAL_ERROR;
}
