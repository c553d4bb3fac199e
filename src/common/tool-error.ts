import type { CallToolResult } from '@modelcontextprotocol/server';

/** Thrown by a built-in tool. Its message becomes the call's error result. */
export class ToolFailure extends Error {}

/** A failure that the model reads, and may act on, as the result of its call. */
export function toolError(text: string): CallToolResult {
  return { isError: true, content: [{ type: 'text', text }] };
}

export function errorTextOf({ content }: CallToolResult): string {
  return content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n');
}
