import type { Client } from '@modelcontextprotocol/client';
import { textOf } from './client';

/** Resolves to the tool's structured result; a tool error is thrown with its text. */
export async function call(client: Client, name: string, args: object = {}): Promise<any> {
  const result = await client.callTool({ name, arguments: { ...args } });
  if (result.isError) throw new Error(textOf(result));
  return result.structuredContent;
}
