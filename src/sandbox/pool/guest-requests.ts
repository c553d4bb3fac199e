import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from '@modelcontextprotocol/core';
import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { CallContext, InputRequest } from '../../common/call-context';
import { isObject } from '../../common/is-object';

const inputRequest = z.discriminatedUnion('method', [
  ElicitRequestSchema,
  CreateMessageRequestSchema,
  ListRootsRequestSchema,
]);

/**
 * Answers what a guest of either kind asks of the host during a call, on behalf of that call's
 * client. A rejection reaches the guest as a JSON-RPC error.
 */
export async function answerGuest(
  method: string,
  params: unknown,
  context: CallContext,
): Promise<unknown> {
  switch (method) {
    case 'ping':
      return {};
    case 'elicitation/create':
    case 'sampling/createMessage':
    case 'roots/list':
      return (await ask({ input: { method, params } }, context)).input;
    case 'box/ask':
      return { responses: await ask(isObject(params) ? params.requests : undefined, context) };
    default:
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, `Unknown method "${method}".`);
  }
}

function ask(requests: unknown, context: CallContext): Promise<Record<string, unknown>> {
  const { error } = z.record(z.string(), inputRequest).safeParse(requests);
  if (error) {
    const problem = `The request to the client is not valid: ${z.prettifyError(error)}`;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
  }
  if (!context.ask) {
    const problem = 'The client of this call cannot be asked for input, sampling or roots.';
    throw new ProtocolError(ProtocolErrorCode.InvalidRequest, problem);
  }
  // As sent and not as parsed, which would drop keywords from a form's schema.
  const entries = Object.entries(requests as Record<string, InputRequest>);
  return context.ask(
    Object.fromEntries(entries.map(([key, { method, params }]) => [key, { method, params }])),
  );
}
