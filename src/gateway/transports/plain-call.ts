import type { IncomingHttpHeaders } from 'node:http';
import {
  classifyInboundRequest,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type ProgressToken,
  PROTOCOL_VERSION_META_KEY,
  type RequestId,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import { nestsDeeperThan } from '../../common/exact-json';
import { isObject } from '../../common/is-object';

const MODERN_REVISION = '2026-07-28';
const KEPT_ENVELOPES = 256;
const KEPT_ENVELOPE_LENGTH = 4096;
const MAX_META_DEPTH = 16;

const validEnvelopes = new Set<string>();

/** A `tools/call` with nothing unusual about it. */
export interface PlainCall {
  readonly id: RequestId;
  readonly name: string;
  readonly args: Record<string, unknown>;
  readonly progressToken?: ProgressToken;
  readonly era: 'modern' | 'legacy';
  /** The least severe log message that is sent; absent where none is. */
  readonly logLevel?: LoggingLevel;
  /** Only 2026-07-28 states them in each request. */
  readonly clientCapabilities?: ClientCapabilities;
}

function isId(value: unknown): value is RequestId {
  return typeof value === 'string' || Number.isSafeInteger(value);
}

function hasOnly(object: object, keys: readonly string[]): boolean {
  for (const key in object) if (!keys.includes(key)) return false;
  return true;
}

/** A client repeats its envelope in every request, and checking one costs half of a quick call. */
function hasValidEnvelope(body: object, meta: object): boolean {
  const envelope = JSON.stringify(
    'progressToken' in meta ? { ...meta, progressToken: undefined } : meta,
  );
  if (validEnvelopes.has(envelope)) return true;
  const request = { httpMethod: 'POST', protocolVersionHeader: MODERN_REVISION, body };
  if (classifyInboundRequest(request).kind !== 'modern') return false;
  if (validEnvelopes.size >= KEPT_ENVELOPES) validEnvelopes.clear();
  if (envelope.length <= KEPT_ENVELOPE_LENGTH) validEnvelopes.add(envelope);
  return true;
}

/** Recognises only what is certainly valid. The SDK takes the rest, and words every refusal. */
export function asPlainCall(headers: IncomingHttpHeaders, body: unknown): PlainCall | undefined {
  if (!isObject(body) || body.method !== 'tools/call' || body.jsonrpc !== '2.0') return undefined;
  const { id, params } = body;
  if (!isId(id) || !hasOnly(body, ['jsonrpc', 'id', 'method', 'params'])) return undefined;
  if (!isObject(params) || !hasOnly(params, ['name', 'arguments', '_meta'])) return undefined;
  const { name, arguments: args = {}, _meta: meta = {} } = params;
  if (typeof name !== 'string' || !isObject(args) || !isObject(meta)) return undefined;
  if (nestsDeeperThan(meta, MAX_META_DEPTH)) return undefined;
  const { progressToken } = meta;
  if (progressToken !== undefined && !isId(progressToken)) return undefined;
  const { accept = '', 'mcp-protocol-version': revision } = headers;
  if (!accept.includes('application/json') || !accept.includes('text/event-stream')) {
    return undefined;
  }

  if (revision !== MODERN_REVISION) {
    const known = revision === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(String(revision));
    if (!known || PROTOCOL_VERSION_META_KEY in meta) return undefined;
    return { id, name, args, progressToken, era: 'legacy', logLevel: 'debug' };
  }
  if (headers['mcp-method'] !== 'tools/call' || headers['mcp-name'] !== name) return undefined;
  if (!hasValidEnvelope(body, meta)) return undefined;
  const logLevel = meta[LOG_LEVEL_META_KEY] as LoggingLevel | undefined;
  const clientCapabilities = meta[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities;
  return { id, name, args, progressToken, era: 'modern', logLevel, clientCapabilities };
}
