import type { ServerResponse } from 'node:http';

const PREFLIGHT_SECONDS = 600;

/**
 * For a request whose `Origin` has passed the check: lets the page read the response. True for a
 * preflight, which carries no key and needs only an empty answer. It takes Node's response, since
 * streams and the MCP transports write to that without Fastify.
 */
export function setCorsHeaders(response: ServerResponse): boolean {
  const { method, headers } = response.req;
  const { origin } = headers;
  if (origin !== undefined || method === 'GET') response.setHeader('Vary', 'Origin');
  if (origin === undefined) return false;
  response.setHeader('Access-Control-Allow-Origin', origin);
  response.setHeader('Access-Control-Expose-Headers', '*');
  if (method !== 'OPTIONS' || !headers['access-control-request-method']) return false;
  response
    .setHeader('Access-Control-Allow-Methods', '*')
    // `*` would leave out Authorization, and a tool's schema may add Mcp-Param-* headers to any list.
    .setHeader('Access-Control-Allow-Headers', headers['access-control-request-headers'] ?? '')
    .setHeader('Access-Control-Max-Age', PREFLIGHT_SECONDS);
  return true;
}
