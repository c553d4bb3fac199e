import type { Writable } from 'node:stream';
import {
  CallToolResultSchema,
  CompleteResultSchema,
  GetPromptResultSchema,
  ReadResourceResultSchema,
} from '@modelcontextprotocol/core';
import type { CallToolResult } from '@modelcontextprotocol/server';
import type { z } from 'zod';
import { withoutFarDepths } from '../../common/deep-json';
import { nestsDeeperThan, parseRpcJson } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import type { ContentMethod, SandboxCall } from '../program';
import { GuestError, type GuestRpcError } from '../sandbox.errors';
import type { NotificationRelay } from './notification-relay';

export type Answer =
  | {
      readonly kind: 'result';
      readonly id: unknown;
      readonly result: Record<string, unknown>;
      /** How long an async tool's call kept its event loop from the others. */
      readonly blockedMs?: number;
    }
  | ({ readonly kind: 'error'; readonly id: unknown } & RpcError);

type RpcError = Pick<GuestRpcError, 'message' | 'code' | 'data'>;

/** A request or notification from a guest. `call` is the id of the host's request that caused it. */
export interface GuestRequest {
  readonly kind: 'notification' | 'request';
  readonly id?: string | number;
  readonly call?: unknown;
  readonly method: string;
  readonly params: unknown;
}

export type GuestMessage =
  | Answer
  | GuestRequest
  | { readonly kind: 'too deep'; readonly id?: unknown }
  | { readonly kind: 'garbage' };

/** The message and its `result` or `params` do not count toward the depth limit. */
const ENVELOPE_DEPTH = 2;
const MAX_NAME_LENGTH = 200;

/** Messages that are sent in one tick are flushed in one write. Returns the length of the line. */
export function writeMessage(channel: Writable, message: object, onWritten?: () => void): number {
  const line = `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`;
  if (!channel.writableCorked) {
    channel.cork();
    process.nextTick(() => channel.uncork());
  }
  channel.write(line, onWritten);
  return line.length;
}

export function parseGuestMessage(line: string, maxDepth: number): GuestMessage {
  let message: unknown;
  try {
    message = parseRpcJson(withoutFarDepths(line, maxDepth));
    // A `box.call` that nests too deep is refused by the call steps, so the worker need not be killed.
    const isBoxCall =
      isObject(message) && message.method === 'box/call' && !message.result && !message.error;
    if (!isBoxCall && nestsDeeperThan(message, maxDepth + ENVELOPE_DEPTH)) {
      return { kind: 'too deep', id: isObject(message) && message.result ? message.id : undefined };
    }
  } catch (error) {
    return { kind: (error as Error).name === 'RangeError' ? 'too deep' : 'garbage' };
  }
  if (!isObject(message)) return { kind: 'garbage' };

  const { id, result, error, method, params, call } = message;
  const blockedMs = Number.isFinite(message.blockedMs) ? (message.blockedMs as number) : undefined;
  if (isObject(result)) return { kind: 'result', id, result, blockedMs };
  if (isObject(error) && typeof error.message === 'string') {
    const code = Number.isSafeInteger(error.code) ? (error.code as number) : undefined;
    return { kind: 'error', id, message: error.message, code, data: error.data };
  }
  if (!isShortText(method)) return { kind: 'garbage' };
  if (id === undefined) return { kind: 'notification', call, method, params };
  if (isShortText(id) || typeof id === 'number') {
    return { kind: 'request', id, call, method, params };
  }
  return { kind: 'garbage' };
}

/** Ids and methods are echoed in the host's reply, so their length is bounded. */
function isShortText(value: unknown): value is string {
  return typeof value === 'string' && value.length <= MAX_NAME_LENGTH;
}

/** Only these fields of a result are kept, since clients would take any others as coming from the server. */
const RESULTS = {
  'resources/read': ReadResourceResultSchema.pick({ contents: true, _meta: true }).strip(),
  'prompts/get': GetPromptResultSchema.pick({
    description: true,
    messages: true,
    _meta: true,
  }).strip(),
  'completion/complete': CompleteResultSchema.pick({ completion: true, _meta: true }).strip(),
};
const TOOL_FIELDS = { content: true, structuredContent: true, isError: true, _meta: true } as const;
const TOOL_RESULT = CallToolResultSchema.pick(TOOL_FIELDS).strip();

export function toContentResult(method: ContentMethod, answer: unknown): Record<string, unknown> {
  return checked<Record<string, unknown>>(RESULTS[method], answer, `The answer to ${method}`);
}

export function toCallToolResult(answer: unknown): CallToolResult {
  return checked(TOOL_RESULT, answer, "The tool's result");
}

function checked<Result>(schema: z.ZodType<Result>, answer: unknown, label: string): Result {
  const parsed = schema.safeParse(answer);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new GuestError(
    `${label} is not a valid MCP result, at ${issue?.path.join('.')}: ${issue?.message}`,
  );
}

/** A request that a client waits for. */
export interface Call {
  /** For the log: the tool's name, or the method. */
  readonly label: string;
  readonly context: SandboxCall;
}

/** A request that a guest has yet to answer. */
export interface PendingRequest {
  readonly id: number;
  readonly resolve: (result: Record<string, unknown>) => void;
  readonly reject: (error: Error) => void;
  /** Absent from the steps of an import. */
  readonly call?: Call;
  relay?: NotificationRelay;
}
