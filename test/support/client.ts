import {
  Client,
  type ClientOptions,
  SSEClientTransport,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

export const TRANSPORTS = [
  'http-2026',
  'http-session',
  'http-sessionless',
  'sse',
  'stdio',
  'stdio-2026',
] as const;
export type TransportName = (typeof TRANSPORTS)[number];

export interface ConnectOptions extends ClientOptions {
  key?: string;
  /** Connection options: a URL's query, or the flags of `stdio`. */
  view?: { compact?: 'true'; toolsets?: string };
}

interface Server {
  mcpPort: number;
  main: string;
  env: Record<string, string>;
}

/** What a client that ignores sessions sees: it never learns the id, so it never sends it. */
export async function fetchWithoutSession(url: string | URL, init?: RequestInit) {
  const response = await fetch(url, init);
  const headers = new Headers(response.headers);
  headers.delete('mcp-session-id');
  return new Response(response.body, { status: response.status, headers });
}

function createTransport(
  name: TransportName,
  { mcpPort, main, env }: Server,
  { key, view = {} }: ConnectOptions,
) {
  if (name.startsWith('stdio')) {
    const args = [
      main,
      'stdio',
      ...(view.compact ? ['--compact'] : []),
      ...(view.toolsets ? ['--toolsets', view.toolsets] : []),
    ];
    return new StdioClientTransport({ command: process.execPath, args, env, stderr: 'ignore' });
  }
  const requestInit = key ? { headers: { Authorization: `Bearer ${key}` } } : undefined;
  const url = new URL(name === 'sse' ? '/sse' : '/mcp', `http://127.0.0.1:${mcpPort}`);
  url.search = String(new URLSearchParams(view));
  if (name === 'sse') return new SSEClientTransport(url, { requestInit });
  return new StreamableHTTPClientTransport(url, {
    requestInit,
    fetch: name === 'http-sessionless' ? fetchWithoutSession : undefined,
  });
}

export async function connectClient(name: TransportName, server: Server, given: ConnectOptions) {
  const { key, view, ...options } = given;
  const mode = name.endsWith('2026') ? { pin: '2026-07-28' } : 'legacy';
  const client = new Client(
    { name: 'test', version: '1' },
    { versionNegotiation: { mode }, ...options },
  );
  await client.connect(createTransport(name, server, { key, view }));
  return client;
}

export function textOf(result: { content?: unknown }) {
  return (result.content as { type: string; text: string }[])
    .filter((block) => block.type === 'text')
    .map((block) => block.text)
    .join('\n');
}

export async function toolNames(client: Client) {
  return (await client.listTools()).tools.map((tool) => tool.name);
}
