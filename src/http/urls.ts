import { isIPv6 } from 'node:net';
import type { Listen, Settings } from '../config/settings';

export type McpUrls = Readonly<Record<'mcp' | 'sse', string>>;

/** The bound host as a URL names it. A wildcard is not a destination, so it becomes localhost. */
export function reachableHost({ host }: Listen): string {
  if (host === '0.0.0.0' || host === '::') return 'localhost';
  return isIPv6(host) ? `[${host}]` : host;
}

/** Where a client that reaches this machine as `hostname` finds the MCP port. */
export function mcpUrls({ access, listen }: Settings, hostname: string): McpUrls {
  const base = access.publicUrl ?? `http://${hostname}:${listen?.mcpPort}/`;
  return { mcp: `${base}mcp`, sse: `${base}sse` };
}
