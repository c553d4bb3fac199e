// OpenTelemetry's semantic conventions for MCP.
import type { IncomingMessage } from 'node:http';
import type { Attributes } from '@opentelemetry/api';
import { activeSpan, runInSpan, type Span } from './span';

/** A client chooses its request's id, and the call's arguments are the only limit to its size. */
const MAX_ID_LENGTH = 128;

/** How a call arrived. It is read only when traces are on. */
export interface Arrival {
  readonly transport: 'http' | 'stdio' | 'rest';
  readonly http?: IncomingMessage;
  readonly meta?: object;
  readonly requestId?: string | number;
  readonly sessionId?: string;
  readonly protocolVersion?: string;
}

export function arrivalAttributes(arrival: Arrival): Attributes {
  const { transport, http, requestId, sessionId, protocolVersion } = arrival;
  return {
    'mcp_box.transport': transport,
    'jsonrpc.request.id': requestId?.toString().slice(0, MAX_ID_LENGTH),
    'mcp.session.id': sessionId,
    'mcp.protocol.version': protocolVersion,
    'network.transport': transport === 'stdio' ? 'pipe' : 'tcp',
    'network.protocol.name': http && 'http',
    'network.protocol.version': http?.httpVersion,
    'client.address': http?.socket.remoteAddress,
    'client.port': http?.socket.remotePort,
  };
}

/** `name` is that of a tool or a prompt which exists. Any other would be text of the caller's. */
export function describeOperation(span: Span, method: string, name?: string): void {
  const isTool = method === 'tools/call';
  if (name !== undefined) span.rename(`${method} ${name}`);
  span.set({
    'mcp.method.name': method,
    'gen_ai.operation.name': isTool ? 'execute_tool' : undefined,
    [isTool ? 'gen_ai.tool.name' : 'gen_ai.prompt.name']: name,
  });
}

export function recordResult(span: Span, result: Record<string, unknown>): void {
  if (result.isError === true) span.fail('tool_error');
}

/** Sends a request to another MCP server, in a client span if the call is traced. */
export function tracedRequest(
  method: string,
  { name }: { name?: string },
  peer: Attributes,
  send: () => Promise<Record<string, unknown>>,
): Promise<Record<string, unknown>> {
  const span = activeSpan()?.child(method, { kind: 'client', attributes: peer });
  if (!span) return send();
  describeOperation(span, method, name);
  return runInSpan(span, async () => {
    const result = await send();
    recordResult(span, result);
    return result;
  });
}

export function httpPeer({ hostname, port, protocol }: URL): Attributes {
  return {
    'network.transport': 'tcp',
    'network.protocol.name': 'http',
    'server.address': hostname.replace(/^\[|\]$/g, ''),
    'server.port': Number(port || (protocol === 'https:' ? 443 : 80)),
  };
}

export const STDIO_PEER: Attributes = { 'network.transport': 'pipe' };
