import type { CallToolResult, Result } from '@modelcontextprotocol/server';

export const CANCELLED = 'The call was cancelled.';
export const CANCELLED_BY_ADMIN =
  'An admin cancelled this call. If it had started, it may have done part of its work.';

/** Thrown by a built-in tool. Its message becomes the call's error result. */
export class ToolFailure extends Error {}

/** A failure that the model reads, and may act on, as the result of its call. */
export function toolError(text: string): CallToolResult {
  return { isError: true, content: [{ type: 'text', text }] };
}

export function isToolError(result: Result): result is CallToolResult {
  return result.isError === true;
}

export function errorTextOf({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}
