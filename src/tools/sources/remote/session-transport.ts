import {
  type FetchLike,
  INTERNAL_ERROR,
  type JSONRPCMessage,
  type JSONRPCRequest,
  METHOD_NOT_FOUND,
  ProtocolError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import type { TraceContext } from '../../../observability/tracing/span';
import type { SandboxCall } from '../../../sandbox/program';
import { ask } from '../../../sandbox/workers/guest-requests';
import type { NotificationRelay } from '../../../sandbox/workers/notification-relay';
import { withExactNumbers } from './bounded-response';
import { RemoteError } from './remote-error';
import type { RemoteHttp } from './remote-http';

const MAX_OPEN_QUESTIONS = 256;
const QUESTIONS = ['elicitation/create', 'sampling/createMessage', 'roots/list'];
/** An answered request's stream gets this long to end, so that its connection can be used again. */
const DRAIN_MS = 1000;

/** One request to the server, from when it is sent until it is answered. */
export interface Exchange {
  /** Absent from a listing. */
  readonly context?: SandboxCall;
  readonly relay?: NotificationRelay;
  /** Sent in headers as well as in `_meta`, for a server that traces only HTTP. */
  readonly trace?: TraceContext;
  fail(error: Error): void;
  /** Set by the transport. Closes the request's own stream. */
  release?(wasAnswered: boolean): void;
}

export interface SessionEvents {
  onListChanged?(): void;
  /** The session cannot be used any more. */
  onLost(error: RemoteError): void;
}

/**
 * Wraps the SDK's transports, to learn which call a log message or a question belongs to. They do not say
 * on which stream a message came, so on streamable HTTP each request gets a transport of its own.
 */
export class SessionTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  /** By the `relatedRequestId` that their requests are sent with, which is their progress token too. */
  readonly exchanges = new Map<unknown, Exchange>();
  /** Resolves once the server has answered the request for the session's own event stream. */
  readonly listening: Promise<void>;
  /** `EventSource` passes on only the text of what its `fetch` threw. */
  streamFailure?: Error;
  private readonly main: Transport & { terminateSession?(): Promise<void> };
  private protocolVersion?: string;
  private firstCaller?: string;
  private hasSeveralCallers = false;
  private openQuestions = 0;
  private onListening?: () => void;

  constructor(
    private readonly http: RemoteHttp,
    /** False for the HTTP+SSE transport of 2024-11-05. */
    readonly hasPerRequestStream: boolean,
    private readonly events: SessionEvents,
    private readonly headersTimeout: number,
  ) {
    this.listening = new Promise((resolve) => (this.onListening = resolve));
    const Main = hasPerRequestStream ? StreamableHTTPClientTransport : SSEClientTransport;
    this.main = new Main(http.url, { fetch: this.fetch, redirectPolicy: 'follow' });
    this.main.onmessage = (message) => this.receive(message);
    this.main.onclose = () => this.onclose?.();
    this.main.onerror = (error) => {
      // `EventSource` would reconnect, and get a new session that nobody has initialised.
      if (error instanceof SseError) events.onLost(streamEnded());
    };
  }

  get sessionId(): string | undefined {
    return this.main.sessionId;
  }

  start(): Promise<void> {
    return this.main.start();
  }

  close(): Promise<void> {
    return this.main.close();
  }

  async terminateSession(): Promise<void> {
    await this.main.terminateSession?.();
  }

  setProtocolVersion(version: string): void {
    this.protocolVersion = version;
    this.main.setProtocolVersion?.(version);
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const exchange = 'id' in message && this.exchanges.get(options?.relatedRequestId);
    if (!exchange) return this.main.send(message, options);
    const caller = exchange.context?.caller.id;
    if (caller !== (this.firstCaller ??= caller)) this.hasSeveralCallers = true;
    if (!this.hasPerRequestStream) return this.main.send(message);

    const own = new StreamableHTTPClientTransport(this.http.url, {
      fetch: this.http.fetchWith({ onRefused: (error) => exchange.fail(error) }),
      redirectPolicy: 'follow',
      requestInit: { headers: exchange.trace },
      sessionId: this.sessionId,
      protocolVersion: this.protocolVersion,
    });
    own.onmessage = (received) => this.receive(received, exchange);
    exchange.release = (wasAnswered) =>
      void setTimeout(() => void own.close(), wasAnswered ? DRAIN_MS : 0).unref();
    await own.start();
    // An answer that came just before the end must be able to settle the request first.
    const onRequestStreamEnd = (): void => void setImmediate(() => exchange.fail(streamEnded()));
    return own.send(message, { ...options, onRequestStreamEnd });
  }

  private readonly fetch: FetchLike = async (url, init) => {
    const isStream = (init?.method ?? 'GET') === 'GET';
    const isOld = !this.hasPerRequestStream;
    const fetch = this.http.fetchWith({
      headersTimeout: isOld ? undefined : this.headersTimeout,
      onRefused: isOld || !isStream ? (error) => this.events.onLost(error) : undefined,
    });
    try {
      const response = await fetch(url, init);
      if (response.ok || isStream || !isOld) return response;
      // As the other transport does: this one would put the status only in a message.
      const data = { status: response.status, text: await response.text() };
      throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, 'The POST failed', data);
    } catch (error) {
      if (isStream) this.streamFailure = error as Error;
      throw error;
    } finally {
      if (isStream) this.onListening?.();
    }
  };

  private receive(received: JSONRPCMessage, on?: Exchange): void {
    const message = withExactNumbers(received);
    if (!('method' in message)) return this.onmessage?.(message);
    const { method, params } = message;
    if ('id' in message) return void this.answer(message, on ?? this.likelyExchange(true));
    if (method.endsWith('/list_changed')) return this.events.onListChanged?.();
    const isProgress = method === 'notifications/progress';
    if (!isProgress && method !== 'notifications/message') return this.onmessage?.(message);
    const exchange =
      on ?? (isProgress ? this.exchanges.get(params?.progressToken) : this.likelyExchange(false));
    exchange?.relay?.relay(method, params, JSON.stringify(message).length);
  }

  /** For a message that names no call: the latest one, unless it could be another caller's. */
  private likelyExchange(isQuestion: boolean): Exchange | undefined {
    if (this.hasSeveralCallers) return undefined;
    return [...this.exchanges.values()].findLast(({ context }) => !isQuestion || context?.ask);
  }

  private async answer(request: JSONRPCRequest, exchange?: Exchange): Promise<void> {
    if (this.openQuestions >= MAX_OPEN_QUESTIONS) {
      const flood = `had more than ${MAX_OPEN_QUESTIONS} requests of its own open`;
      return this.events.onLost(new RemoteError(flood));
    }
    this.openQuestions++;
    const reply = await this.handle(request, exchange?.context).then(
      (result) => ({ result }),
      (error: Error) => {
        const code = error instanceof ProtocolError ? error.code : INTERNAL_ERROR;
        return { error: { code, message: error.message } };
      },
    );
    await this.main.send({ jsonrpc: '2.0', id: request.id, ...reply }).catch(() => undefined);
    this.openQuestions--;
  }

  private async handle(
    { method, params }: JSONRPCRequest,
    context?: SandboxCall,
  ): Promise<Record<string, unknown>> {
    if (method === 'ping') return {};
    if (!QUESTIONS.includes(method)) throw new ProtocolError(METHOD_NOT_FOUND, 'Method not found');
    if (context) {
      const { input } = await ask({ input: { method, params } }, context);
      return input as Record<string, unknown>;
    }
    throw new Error(
      this.hasSeveralCallers
        ? 'MCP Box cannot tell which call this request belongs to, because the policy shares the session between callers.'
        : 'No call is running whose client can be asked for input, sampling or roots.',
    );
  }
}

function streamEnded(): RemoteError {
  return new RemoteError('closed the connection before it answered');
}
