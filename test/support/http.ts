import { type Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';

interface RawRequest {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
  host?: string;
  /** By default, each request has a connection of its own. */
  agent?: Agent;
}

export const MCP_HEADERS = {
  'Content-Type': 'application/json',
  Accept: 'application/json, text/event-stream',
};

/** Unlike `fetch`, sends any header (`Host` too) and follows no redirect. */
export function open(port: number, path: string, { body, ...options }: RawRequest = {}) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    request({ host: '127.0.0.1', port, path, agent: false, ...options }, resolve)
      .on('error', reject)
      .end(body);
  });
}

export async function send(port: number, path: string, options?: RawRequest) {
  const response = await open(port, path, options);
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

/** An event stream, and all that has arrived on it so far. */
export async function openStream(port: number, path: string, options?: RawRequest) {
  const response = await open(port, path, options);
  const stream = {
    status: response.statusCode,
    text: '',
    ended: false,
    close: () => response.destroy(),
  };
  response.setEncoding('utf8').on('data', (chunk) => (stream.text += chunk));
  response.on('error', () => undefined).on('close', () => (stream.ended = true));
  return stream;
}

export function rpc(method: string, params: object = {}, headers: Record<string, string> = {}) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  return { method: 'POST', headers: { ...MCP_HEADERS, ...headers }, body };
}

/** The same on 2026-07-28, where every request says who and what it is. */
export function rpc2026(method: string, params: { name?: string; [key: string]: unknown } = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientInfo': { name: 'test', version: '1' },
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const headers = { 'MCP-Protocol-Version': '2026-07-28', 'Mcp-Method': method };
  return rpc(
    method,
    { _meta, ...params },
    { ...headers, ...(params.name && { 'Mcp-Name': params.name }) },
  );
}

export function initialize(headers: Record<string, string> = {}, protocolVersion = '2025-06-18') {
  const clientInfo = { name: 'test', version: '1' };
  return rpc('initialize', { protocolVersion, capabilities: {}, clientInfo }, headers);
}

/** Opens a session, and returns the header that continues it. */
export async function openSession(port: number, headers?: Record<string, string>) {
  const reply = await send(port, '/mcp', initialize(headers));
  return { 'Mcp-Session-Id': reply.headers['mcp-session-id'] as string };
}
