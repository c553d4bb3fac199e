import { SdkError, SdkErrorCode, SdkHttpError, SseError } from '@modelcontextprotocol/client';
import { quoteLimit } from '../../../config/limit';
import { type Listings, readListings } from '../../../sandbox/workers/listings';
import { ALL_CAPABILITIES } from './capabilities';
import { wantsModern } from './remote-address';
import { RemoteError, remoteErrorIn } from './remote-error';
import { quoted, RemoteHttp, type RemoteOptions } from './remote-http';
import { bodyOf, type Handshake, Session, type SessionOptions } from './session';

const CHECK_THE_URL = 'Check the URL, which usually ends in /mcp or /sse.';

/** Opens sessions with one remote server, using whichever transport and revision it supports. */
export class RemoteServer {
  private readonly http: RemoteHttp;
  private readonly closing = new Set<Promise<void>>();

  constructor(private readonly options: RemoteOptions) {
    this.http = new RemoteHttp(options);
  }

  get url(): URL {
    return this.http.url;
  }

  /** The issuer of its OAuth tokens. */
  get issuer(): string | undefined {
    return this.http.token?.issuer;
  }

  async open(options: SessionOptions): Promise<Session> {
    const session = await this.limited('remoteConnectSeconds', async (signal) => {
      const first = await this.connect(this.handshakes(), options, signal);
      if (!first.mayHaveModern) return first;
      // With no session, a server can ask its questions only on 2026-07-28.
      const modern = await this.connect(['discover'], options, this.part(signal)).catch(
        () => first,
      );
      if (modern !== first) this.end(first);
      return modern;
    });
    if (options.onListChanged) await session.subscribe();
    return session;
  }

  /** Reads them in a new session, since a server may fix its lists when a session opens. */
  async readListings(): Promise<Listings> {
    const session = await this.open({ capabilities: ALL_CAPABILITIES });
    try {
      const listings = await this.limited('importSeconds', (signal) =>
        readListings({
          capabilities: session.capabilities,
          importStep: (method, params) => session.request({ method, params, signal }),
        }),
      );
      return this.options.program.mask?.value(listings) ?? listings;
    } finally {
      this.end(session);
    }
  }

  /** Closes the session in the background. */
  end(session: Session): void {
    const closed = session.close().finally(() => this.closing.delete(closed));
    this.closing.add(closed);
  }

  async close(): Promise<void> {
    await Promise.all(this.closing);
    await this.http.close();
  }

  /** Unlike in the SDK, `initialize` comes first: FastMCP's `ctx.elicit` and state need a session. */
  private handshakes(): Handshake[] {
    if (wantsModern(this.options.source)) return ['discover'];
    const streamable = ['initialize', 'discover'] as const;
    const looksOld = /\/sse\/?$/.test(this.http.url.pathname);
    return looksOld ? ['sse', ...streamable] : [...streamable, 'sse'];
  }

  private async connect(
    handshakes: readonly Handshake[],
    options: SessionOptions,
    signal: AbortSignal,
  ): Promise<Session> {
    const failures: unknown[] = [];
    for (const handshake of handshakes) {
      const session = new Session(this.http, handshake, options, this.connectMs);
      // A streamable server may answer the GET with a stream that never names an endpoint.
      const own = handshake === 'sse' && failures.length === 0 ? this.part(signal) : signal;
      try {
        await session.connect(own);
        return session;
      } catch (error) {
        // A failed HTTP+SSE attempt is a less useful error than the server's answer to the POST.
        const isWeak = error instanceof SseError || (own.aborted && !signal.aborted);
        if (!isWeak && !signal.aborted && !mayBeWrongHandshake(error))
          throw handshakeFailure(error);
        failures.push(isWeak ? undefined : error);
        if (signal.aborted) break;
      }
    }
    throw handshakeFailure(failures.find((failure) => failure !== undefined) ?? signal.reason);
  }

  private get connectMs(): number {
    return Math.ceil(this.options.limits.remoteConnectSeconds * 1000);
  }

  /** A shorter deadline, for an attempt that must leave time for another. */
  private part(signal: AbortSignal): AbortSignal {
    const part = new AbortController();
    const abort = (): void => part.abort(new RemoteError('did not answer'));
    setTimeout(abort, this.connectMs / 2).unref();
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    return part.signal;
  }

  private async limited<T>(
    limit: 'remoteConnectSeconds' | 'importSeconds',
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const { limits } = this.options;
    const timeout = new AbortController();
    const silent = `did not answer within ${limits[limit]} s (${quoteLimit(limits, limit)})`;
    const timer = setTimeout(() => timeout.abort(new RemoteError(silent)), limits[limit] * 1000);
    try {
      return await work(timeout.signal);
    } finally {
      clearTimeout(timer);
    }
  }
}

function mayBeWrongHandshake(error: unknown): boolean {
  if (remoteErrorIn(error)) return false;
  return !(error instanceof SdkHttpError && isUnavailable(error));
}

function isUnavailable({ status }: SdkHttpError): boolean {
  return status >= 500 || status === 429;
}

function isNotMcp(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if (error instanceof SdkError && error.code === SdkErrorCode.ClientHttpUnexpectedContent) {
    return true;
  }
  return ['SyntaxError', 'ZodError'].includes(error.name) || isNotMcp(error.cause);
}

function handshakeFailure(error: unknown): unknown {
  if (isNotMcp(error)) return new RemoteError(`does not answer as an MCP server. ${CHECK_THE_URL}`);
  if (error instanceof SdkHttpError) {
    const { status } = error;
    const said = quoted(bodyOf(error));
    return new RemoteError(
      isUnavailable(error)
        ? `is not available: it answered HTTP ${status}.${said}`
        : `does not answer as an MCP server (HTTP ${status}). ${CHECK_THE_URL}${said}`,
    );
  }
  return error;
}
