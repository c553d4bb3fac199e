import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  isInputRequiredResult,
  LOG_LEVEL_META_KEY,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
  type Tool,
} from '@modelcontextprotocol/client';
import { z } from 'zod';
import { tryExactJson } from '../../../common/exact-json';
import { SERVER_INFO } from '../../../common/version';
import { within } from '../../../common/within';
import { activeSpan } from '../../../observability/tracing/span';
import type { SandboxCall } from '../../../sandbox/program';
import { GuestRpcError } from '../../../sandbox/sandbox.errors';
import { ask } from '../../../sandbox/workers/guest-requests';
import { NotificationRelay } from '../../../sandbox/workers/notification-relay';
import { capabilitiesOf } from './capabilities';
import { MODERN_REVISION } from './remote-address';
import { RemoteError, SessionExpiredError, untilAborted } from './remote-error';
import { quoted, type RemoteHttp } from './remote-http';
import { type Exchange, SessionTransport } from './session-transport';

/** Timeouts are enforced with signals, so the SDK's own timeout is disabled. */
const NO_TIMEOUT = 2 ** 31 - 1;
const LAST_LEGACY_REVISION = '2025-11-25';
const MAX_ROUNDS = 100;
/** Between rounds in which the server asks nothing, and only wants to be called again. */
const ROUND_PAUSE_MS = 250;
/** How long to wait for the session's event stream to open, and for the server to acknowledge a close. */
const COURTESY_MS = 500;
const ANY_RESULT = z.looseObject({});
/** The specification answers an unknown session with 404, but many servers with 400 and such words. */
const NO_SESSION =
  /session.?id|session (not found|(has )?expired)|(invalid|unknown|expired|no valid) session|not initiali[sz]ed|no transport/i;
const errorAnswer = z.object({
  id: z.number(),
  error: z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() }),
});

/** `initialize` and `discover` are on streamable HTTP, before and from 2026-07-28. `sse` is HTTP+SSE. */
export type Handshake = 'initialize' | 'discover' | 'sse';

export interface SessionOptions {
  readonly capabilities: ClientCapabilities;
  /** Absent from a session that only lists, which needs no notifications. */
  readonly onListChanged?: () => void;
}

export interface RemoteRequest {
  readonly method: string;
  readonly params: object;
  readonly signal: AbortSignal;
  readonly context?: SandboxCall;
  /** For a tool's call: its pinned definition, which says what arguments go in headers too. */
  readonly tool?: Pick<Tool, 'name' | 'inputSchema'>;
}

type Result = Record<string, unknown>;

/**
 * One client connection to a remote server. On 2026-07-28, or with a stateless server, it exists
 * only in the Box.
 */
export class Session {
  /** Why it takes no more requests. */
  lost?: Error;
  private readonly client: Client;
  private readonly transport: SessionTransport;
  private lastId = 0;

  constructor(
    http: RemoteHttp,
    private readonly handshake: Handshake,
    options: SessionOptions,
    connectMs: number,
  ) {
    const { capabilities, onListChanged } = options;
    this.client = new Client(SERVER_INFO, {
      capabilities,
      ...(handshake === 'discover' && { versionNegotiation: { mode: { pin: MODERN_REVISION } } }),
    });
    const events = { onListChanged, onLost: (error: Error): void => this.end(error) };
    this.transport = new SessionTransport(http, handshake !== 'sse', events, connectMs);
  }

  get capabilities(): Record<string, unknown> {
    return this.client.getServerCapabilities() ?? {};
  }

  private get isModern(): boolean {
    return this.handshake === 'discover';
  }

  /** Whether the server keeps no session, and is recent enough to have 2026-07-28 as well. */
  get mayHaveModern(): boolean {
    const isRecent = this.client.getNegotiatedProtocolVersion() === LAST_LEGACY_REVISION;
    return this.handshake === 'initialize' && isRecent && this.transport.sessionId === undefined;
  }

  async connect(signal: AbortSignal): Promise<void> {
    try {
      await untilAborted(signal, this.client.connect(this.transport, { timeout: NO_TIMEOUT }));
    } catch (error) {
      const isOld = this.handshake === 'sse';
      const cause = isOld ? this.transport.streamFailure : this.lost;
      void this.close();
      throw signal.aborted ? error : (cause ?? error);
    }
  }

  /** Resolves to the result, unchecked. The server's own error is a `GuestRpcError`. */
  async request(request: RemoteRequest): Promise<Result> {
    const { context, signal } = request;
    const id = ++this.lastId;
    const relay = context && new NotificationRelay(context, id);
    try {
      let input = {};
      for (let round = 0; round < MAX_ROUNDS; round++) {
        const params = { ...request.params, ...input, _meta: context && this.metaOf(context, id) };
        const result = await this.exchange({ ...request, params }, id, relay);
        if (!context || !isInputRequiredResult(result)) return result;
        const { inputRequests = {}, requestState } = result;
        const inputResponses = await untilAborted(
          signal,
          Object.keys(inputRequests).length > 0
            ? askOnce(inputRequests, context)
            : sleep(ROUND_PAUSE_MS, undefined),
        );
        input = { inputResponses, requestState };
      }
      throw new RemoteError(`asked for input more than ${MAX_ROUNDS} times in one call`);
    } finally {
      relay?.finish();
    }
  }

  async close(): Promise<void> {
    this.end(new RemoteError('did not answer before its session was closed'), false);
    await within(COURTESY_MS, this.transport.terminateSession()).catch(() => undefined);
    await this.transport.close();
  }

  private end(reason: Error, closesTransport = true): void {
    this.lost ??= reason;
    for (const exchange of this.transport.exchanges.values()) exchange.fail(reason);
    if (closesTransport) void this.transport.close();
  }

  /** Asks for notifications. A server that refuses them can still be called. */
  async subscribe(): Promise<void> {
    const { tools, prompts, resources, logging } = this.client.getServerCapabilities() ?? {};
    if (this.isModern) {
      const filter = {
        toolsListChanged: tools?.listChanged,
        promptsListChanged: prompts?.listChanged,
        resourcesListChanged: resources?.listChanged,
      };
      if (Object.values(filter).some(Boolean)) this.client.listen(filter).catch(() => undefined);
      return;
    }
    // Each caller's own level is applied as the messages are passed on.
    const level = logging && this.client.setLoggingLevel('debug');
    await within(COURTESY_MS, Promise.allSettled([level, this.transport.listening]));
  }

  private metaOf(context: SandboxCall, progressToken: number): object {
    const meta = { progressToken, ...activeSpan()?.traceContext };
    if (!this.isModern) return meta;
    return {
      ...meta,
      [CLIENT_CAPABILITIES_META_KEY]: capabilitiesOf(context),
      [LOG_LEVEL_META_KEY]: 'debug',
    };
  }

  private async exchange(
    { method, params, signal, context, tool }: RemoteRequest,
    id: number,
    relay?: NotificationRelay,
  ): Promise<Result> {
    signal.throwIfAborted();
    if (this.lost) throw new SessionExpiredError(this.lost.message);
    const stop = new AbortController();
    const abort = (): void => stop.abort(signal.reason);
    const trace = context && activeSpan()?.traceContext;
    const exchange: Exchange = { context, relay, trace, fail: (error) => stop.abort(error) };
    const options: RequestOptions = {
      signal: stop.signal,
      timeout: NO_TIMEOUT,
      relatedRequestId: id,
      allowInputRequired: true,
    };
    signal.addEventListener('abort', abort);
    this.transport.exchanges.set(id, exchange);
    try {
      // The definition has no output schema, so the SDK does not validate the result.
      return await (tool
        ? this.client.callTool({ ...params, name: tool.name }, { ...options, toolDefinition: tool })
        : this.client.request({ method, params: { ...params } }, ANY_RESULT, options));
    } catch (error) {
      throw stop.signal.aborted ? stop.signal.reason : this.failureOf(error);
    } finally {
      signal.removeEventListener('abort', abort);
      this.transport.exchanges.delete(id);
      exchange.release?.(!stop.signal.aborted);
    }
  }

  private failureOf(error: unknown): unknown {
    if (error instanceof ProtocolError) {
      return new GuestRpcError(error.message, error.code, error.data);
    }
    if (!(error instanceof SdkHttpError)) return error;
    const { status } = error;
    const text = bodyOf(error);
    const rpc = errorAnswer.safeParse(tryExactJson(text)).data?.error;
    const message = `answered HTTP ${status}.${quoted(text)}`;
    const hasSession = this.transport.sessionId !== undefined || this.handshake === 'sse';
    const isExpired =
      ([400, 404].includes(status) && NO_SESSION.test(text)) ||
      (status === 404 && hasSession && !rpc);
    if (isExpired) return (this.lost = new SessionExpiredError(message));
    if (rpc && status < 500) return new GuestRpcError(rpc.message, rpc.code, rpc.data);
    const failure = new RemoteError(message);
    // The server may have been replaced by one of another revision, so the next call connects afresh.
    if (status === 405 || status === 410 || !hasSession) this.lost ??= failure;
    return failure;
  }
}

export function bodyOf({ data }: SdkHttpError): string {
  return typeof data.text === 'string' ? data.text : '';
}

/** In an input round the server cannot be told that its question failed, so the call fails instead. */
async function askOnce(requests: unknown, context: SandboxCall): Promise<Result> {
  try {
    return await ask(requests, context);
  } catch (error) {
    throw new RemoteError(`asked for input, and got none: ${(error as Error).message}`);
  }
}
