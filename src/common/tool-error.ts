import type { CallToolResult } from '@modelcontextprotocol/server';

/** A failure that the model reads, and may act on, as the result of its call. */
export function toolError(text: string): CallToolResult {
  return { isError: true, content: [{ type: 'text', text }] };
}
