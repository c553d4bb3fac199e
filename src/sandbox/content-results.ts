import {
  CompleteResultSchema,
  GetPromptResultSchema,
  ReadResourceResultSchema,
} from '@modelcontextprotocol/core';
import { GuestError } from './pool/pool.errors';

/** Only these fields are kept: others would speak to the client for the server. */
const RESULTS = {
  'resources/read': ReadResourceResultSchema.pick({ contents: true, _meta: true }).strip(),
  'prompts/get': GetPromptResultSchema.pick({
    description: true,
    messages: true,
    _meta: true,
  }).strip(),
  'completion/complete': CompleteResultSchema.pick({ completion: true, _meta: true }).strip(),
};

export type ContentMethod = keyof typeof RESULTS;

export function toContentResult(
  method: ContentMethod,
  answer: Record<string, unknown>,
): Record<string, unknown> {
  const { data, error } = RESULTS[method].safeParse(answer);
  if (data) return data;
  const [issue] = error.issues;
  throw new GuestError(
    `The answer to ${method} is not a valid MCP result, at ${issue?.path.join('.')}: ${issue?.message}`,
  );
}
