import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from '@modelcontextprotocol/core';
import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
} from '@modelcontextprotocol/server';
import { z } from 'zod';
import type { InputRequest } from '../../common/client-link';
import { isObject } from '../../common/is-object';
import { type Limits, quoteLimit } from '../../config/limit';
import type { SandboxCall } from '../sandbox-call';

const MAX_QUESTIONS = 32;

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
  context: SandboxCall,
  limits: Limits,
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
    case 'box/call':
      return callTool(params, context, limits);
    default:
      throw new ProtocolError(ProtocolErrorCode.MethodNotFound, `Unknown method "${method}".`);
  }
}

/** A request is also a line from the guest, which may be no longer than a result. */
export function boxCallLimit(limits: Limits): { bytes: number; refusal: string } {
  const tighter = limits.argumentBytes <= limits.resultBytes ? 'argumentBytes' : 'resultBytes';
  const refusal = `The arguments of box.call are larger than ${quoteLimit(limits, tighter)}.`;
  return { bytes: limits[tighter], refusal };
}

function callTool(params: unknown, context: SandboxCall, limits: Limits): Promise<CallToolResult> {
  if (!context.nested) {
    const problem = 'This upload may call no tool, as its policy has no "grants".';
    throw new ProtocolError(ProtocolErrorCode.InvalidRequest, problem);
  }
  if (!isObject(params) || typeof params.name !== 'string' || !isObject(params.arguments)) {
    const problem = "box.call takes a tool's name as text, and then its arguments by name.";
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
  }
  const { bytes, refusal } = boxCallLimit(limits);
  if (Buffer.byteLength(JSON.stringify(params)) > bytes) {
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, refusal);
  }
  return context.nested.call(params.name, params.arguments);
}

function ask(requests: unknown, context: SandboxCall): Promise<Record<string, unknown>> {
  if (isObject(requests) && Object.keys(requests).length > MAX_QUESTIONS) {
    const problem = `A client is asked at most ${MAX_QUESTIONS} things at once.`;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
  }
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
