import type { Writable } from 'node:stream';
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
import type { SandboxCall } from '../program';
import { type Call, type GuestRequest, writeMessage } from './guest-message';

const MAX_QUESTIONS = 32;
const MAX_OPEN = 1000;
/** Answers that the guest has not read wait in the server's memory. */
const MAX_UNREAD_RESULTS = 8;
const MIN_UNREAD_LENGTH = 16 * 1024 * 1024;

const inputRequest = z.discriminatedUnion('method', [
  ElicitRequestSchema,
  CreateMessageRequestSchema,
  ListRootsRequestSchema,
]);

/** Answers a guest's requests on behalf of the call's client, and kills a guest that floods it. */
export class GuestRequests {
  /** Requests whose answers the guest has not been sent or has not read. */
  private open = 0;
  private unreadLength = 0;

  constructor(
    private readonly worker: { readonly usable: boolean; kill(reason: string): void },
    private readonly channel: Writable,
    private readonly handle: (request: GuestRequest) => Promise<unknown>,
    private readonly limits: Limits,
  ) {}

  async answer(request: GuestRequest): Promise<void> {
    if (++this.open > MAX_OPEN) {
      return this.stop(`it had more than ${MAX_OPEN} requests of its own open`);
    }
    let reply: object;
    try {
      reply = { result: await this.handle(request) };
    } catch (error) {
      const code = error instanceof ProtocolError ? error.code : ProtocolErrorCode.InternalError;
      reply = { error: { code, message: (error as Error).message } };
    }
    if (!this.worker.usable) return;
    const length = writeMessage(this.channel, { id: request.id, ...reply }, () => {
      this.open--;
      this.unreadLength -= length;
    });
    this.unreadLength += length;
    if (this.unreadLength > MAX_UNREAD_RESULTS * this.limits.resultBytes + MIN_UNREAD_LENGTH) {
      this.stop('it did not read the answers that it asked for');
    }
  }

  private stop(because: string): void {
    this.worker.kill(`The tool's process was stopped, as ${because}.`);
  }
}

/** For the runner's requests, each of which names the call that made it. */
export function runnerHandler(
  callOf: (tag: unknown) => Call | undefined,
  limits: Limits,
): (request: GuestRequest) => Promise<unknown> {
  return async ({ call, method, params }) => {
    const context = callOf(call)?.context;
    if (!context) throw new Error(`"${method}" can be sent only while a call is running.`);
    const result = await handle(method, params, context, limits);
    // With fresh isolation, the next call's process would be the one to read it.
    if (!callOf(call)) throw new Error('The call that asked for this has ended.');
    return result;
  };
}

async function handle(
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
    const problem = 'This upload may not call other tools, because its policy has no "grants".';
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

/** Checks a guest's questions, and puts them to the call's client. */
export function ask(requests: unknown, context: SandboxCall): Promise<Record<string, unknown>> {
  if (isObject(requests) && Object.keys(requests).length > MAX_QUESTIONS) {
    const problem = `A call may send its client at most ${MAX_QUESTIONS} questions at once.`;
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
