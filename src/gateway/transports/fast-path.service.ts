import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { LoggingLevelSchema } from '@modelcontextprotocol/core';
import {
  classifyInboundRequest,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  type McpServer,
  PROTOCOL_VERSION_META_KEY,
  type ProtocolError,
  ProtocolErrorCode,
  type Result,
  SERVER_INFO_META_KEY,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import type { Caller } from '../../access/caller';
import type { CallClient } from '../../calls/call';
import { CallService } from '../../calls/call.service';
import { nestsDeeperThan } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { sha256 } from '../../common/sha256';
import { SERVER_INFO } from '../../common/version';
import { EVENT_STREAM_HEADERS, KEEP_ALIVE_COMMENT, KEEP_ALIVE_MS } from '../../http/event-stream';
import { InputService } from '../input/input.service';
import { WITHOUT_TASK } from '../tasks/core-tasks.service';
import { TasksExtension } from '../tasks/tasks-extension.service';
import { authInfoOf, reservationIn } from './mcp-port';

const MODERN_REVISION = '2026-07-28';
const MAX_META_DEPTH = 16;
const LEVELS = LoggingLevelSchema.options;
const MISSING_CAPABILITY: number = ProtocolErrorCode.MissingRequiredClientCapability;

/** A client repeats its `_meta` in every request, and the SDK's check of it costs as much as a quick call. */
const validEnvelopes = new LRUCache<string, true>({ max: 256 });
/** These differ in each request, and are no part of that check. */
const PER_REQUEST_META = {
  progressToken: undefined,
  traceparent: undefined,
  tracestate: undefined,
};

const id = z.union([z.string(), z.int()]);
const plainCall = z.strictObject({
  jsonrpc: z.literal('2.0'),
  id,
  method: z.literal('tools/call'),
  params: z.strictObject({
    name: z.string(),
    arguments: z.custom<Record<string, unknown>>(isObject).default({}),
    _meta: z.looseObject({ progressToken: id.optional() }).default({}),
  }),
});

export type PlainCall = z.output<typeof plainCall> & { readonly modern: boolean };

export interface FastCall {
  /** Sends a message on the call's own stream. */
  send(message: object): void;
  cancel(): void;
}

/**
 * Recognises only a `tools/call` that is certainly valid. The SDK handles all other requests and
 * all errors.
 */
export function asPlainCall(headers: IncomingHttpHeaders, body: unknown): PlainCall | undefined {
  const { accept = '', 'mcp-protocol-version': revision } = headers;
  if (!accept.includes('application/json') || !accept.includes('text/event-stream')) return;
  const call = plainCall.safeParse(body).data;
  if (!call || nestsDeeperThan(call.params._meta, MAX_META_DEPTH)) return;
  if (revision !== MODERN_REVISION) {
    const known = revision === undefined || SUPPORTED_PROTOCOL_VERSIONS.includes(String(revision));
    if (!known || PROTOCOL_VERSION_META_KEY in call.params._meta) return;
    return Object.assign(call, { modern: false });
  }
  if (headers['mcp-method'] !== call.method || headers['mcp-name'] !== call.params.name) return;
  const envelope = sha256(JSON.stringify({ ...call.params._meta, ...PER_REQUEST_META }));
  if (!validEnvelopes.get(envelope)) {
    const request = { httpMethod: 'POST', protocolVersionHeader: revision, body };
    if (classifyInboundRequest(request).kind !== 'modern') return;
    validEnvelopes.set(envelope, true);
  }
  return Object.assign(call, { modern: true });
}

/**
 * Passes a plain call from Fastify straight to the call steps. The SDK would build a server object
 * and web streams for it, which cost several times as much as a quick call.
 */
@Injectable()
export class FastPath {
  constructor(
    private readonly calls: CallService,
    private readonly input: InputService,
    private readonly tasks: TasksExtension,
  ) {}

  serve(
    caller: Caller,
    { id, method, params, modern }: PlainCall,
    response: ServerResponse,
    session?: { readonly server: McpServer; readonly logLevel: LoggingLevel },
  ): FastCall {
    // The reply is plain JSON, unless a notification or a long silence comes first.
    const stream = (text: string): void => {
      if (response.writableEnded) return;
      if (!response.headersSent) response.writeHead(200, EVENT_STREAM_HEADERS);
      response.write(text);
    };
    const send = (message: object): void =>
      stream(`event: message\ndata: ${JSON.stringify({ jsonrpc: '2.0', ...message })}\n\n`);
    const keepAlive = setInterval(stream, KEEP_ALIVE_MS, KEEP_ALIVE_COMMENT);

    const { _meta: meta } = params;
    const { progressToken } = meta;
    const { headers } = response.req;
    const level = modern
      ? (meta[LOG_LEVEL_META_KEY] as LoggingLevel | undefined)
      : (session?.logLevel ?? 'debug');
    const clientCapabilities = meta[CLIENT_CAPABILITIES_META_KEY] as ClientCapabilities;
    const listener: CallClient = {
      // A request with `task` is no plain call.
      tasks: modern ? this.tasks.linkFor(clientCapabilities) : WITHOUT_TASK,
      reservation: reservationIn(authInfoOf(response.req)),
      arrival: {
        transport: 'http',
        http: response.req,
        meta,
        requestId: id,
        sessionId: session && headers['mcp-session-id']?.toString(),
        protocolVersion: headers['mcp-protocol-version']?.toString(),
      },
      reportProgress: (progress) => {
        if (progressToken === undefined) return;
        send({ method: 'notifications/progress', params: { ...progress, progressToken } });
      },
      log: (message) => {
        if (!level || LEVELS.indexOf(message.level) < LEVELS.indexOf(level)) return;
        send({ method: 'notifications/message', params: message });
      },
    };
    const request = { method, params: { name: params.name, arguments: params.arguments } };
    const call = modern
      ? this.input.inRounds(caller, request, { listener, clientCapabilities })
      : session
        ? this.input.inSession(caller, request, listener, session.server, id)
        : this.calls.start(caller, request, listener);

    let cancelled = false;
    const answer = (result?: object, error?: object, status = 200): void => {
      clearInterval(keepAlive);
      const message = { jsonrpc: '2.0', id, result, error };
      if (cancelled) stream('');
      else if (response.headersSent) send(message);
      else response.setHeader('Content-Type', 'application/json').statusCode = status;
      response.end(response.headersSent ? undefined : JSON.stringify(message));
    };
    call.result.then(
      (result) => answer(modern ? inModernForm(result) : result),
      ({ code, message, data }: ProtocolError) =>
        answer(undefined, { code, message, data }, code === MISSING_CAPABILITY ? 400 : 200),
    );
    // Streams cannot be resumed, so once this one breaks the result could reach nobody.
    response.on('close', call.cancel);
    const cancel = (): void => {
      cancelled = true;
      call.cancel();
    };
    return { send, cancel };
  }
}

function inModernForm(result: Result): object {
  const _meta = { ...result._meta, [SERVER_INFO_META_KEY]: SERVER_INFO };
  return { resultType: 'complete', ...result, _meta };
}
