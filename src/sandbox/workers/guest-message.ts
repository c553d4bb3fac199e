import { CallToolResultSchema } from '@modelcontextprotocol/core';
import type { CallToolResult } from '@modelcontextprotocol/server';
import { withoutFarDepths } from '../../common/deep-json';
import { nestsDeeperThan, parseExactJson } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { GuestError } from '../pool/pool.errors';

export type Answer =
  | { readonly kind: 'result'; readonly id: unknown; readonly result: Record<string, unknown> }
  | {
      readonly kind: 'error';
      readonly id: unknown;
      readonly message: string;
      readonly code?: number;
      readonly data?: unknown;
    };

/** What a guest says of its own accord. `call` is the id of the host's request that it is part of. */
export interface Initiative {
  readonly kind: 'notification' | 'request';
  readonly id?: string | number;
  readonly call?: unknown;
  readonly method: string;
  readonly params: unknown;
}

export type GuestMessage =
  | Answer
  | Initiative
  | { readonly kind: 'too deep'; readonly id?: unknown }
  | { readonly kind: 'garbage' };

/** The message and its `result` or `params`, which lie around the value that the limit is for. */
const ENVELOPE_DEPTH = 2;
const MAX_NAME_LENGTH = 200;

/** The message must have a member. Joining texts spares every call a copy of it. */
export function lineOf(message: object): string {
  return `{"jsonrpc":"2.0",${JSON.stringify(message).slice(1)}\n`;
}

export function parseGuestMessage(line: string, maxDepth: number): GuestMessage {
  let message: unknown;
  try {
    message = parseExactJson(withoutFarDepths(line, maxDepth));
    // The call path refuses such arguments itself, and the worker lives on.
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
  if (isObject(result)) return { kind: 'result', id, result };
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

/** An id or a method comes back in the host's reply. */
function isShortText(value: unknown): value is string {
  return typeof value === 'string' && value.length <= MAX_NAME_LENGTH;
}

/** Keeps the fields of a tool's result alone: others would speak to the client for the server. */
export function toCallToolResult(answer: Record<string, unknown>): CallToolResult {
  if (isPlainText(answer)) return answer as CallToolResult;
  const parsed = CallToolResultSchema.safeParse(answer);
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new GuestError(
      `The tool's result is not a valid MCP result, at ${issue?.path.join('.')}: ${issue?.message}`,
    );
  }
  const { content, structuredContent, isError, _meta } = parsed.data;
  const result: CallToolResult = { content };
  if (structuredContent !== undefined) result.structuredContent = structuredContent;
  if (isError !== undefined) result.isError = isError;
  if (_meta !== undefined) result._meta = _meta;
  return result;
}

/** The usual result, which is much quicker to check by hand than with the schema. */
function isPlainText(answer: Record<string, unknown>): boolean {
  const { content, structuredContent } = answer;
  const block: unknown = Array.isArray(content) && content.length === 1 && content[0];
  if (!isObject(block) || block.type !== 'text' || typeof block.text !== 'string') return false;
  const fields = isObject(structuredContent) ? 2 : 1;
  return Object.keys(block).length === 2 && Object.keys(answer).length === fields;
}
