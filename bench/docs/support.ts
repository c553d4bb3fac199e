import type { Client } from '@modelcontextprotocol/client';
import { textOf } from '../../test/support/box';

const BUILD_TIMEOUT_MS = 1_800_000;

/** Through the SDK, since the benchmarks' own client gives up before a slow build ends. */
export async function firstSearch(client: Client, source: string): Promise<void> {
  const result = await client.callTool(
    { name: 'llms_search', arguments: { query: 'first', source, scope: 'full' } },
    { timeout: BUILD_TIMEOUT_MS },
  );
  if (result.isError) throw new Error(textOf(result));
}
