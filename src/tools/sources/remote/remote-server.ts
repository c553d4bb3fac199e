import { SdkError, SdkErrorCode, SdkHttpError, SseError } from '@modelcontextprotocol/client';
import { quoteLimit } from '../../../config/limit';
import { type Listings, readListings } from '../../../sandbox/workers/listings';
import { ALL_CAPABILITIES } from './capabilities';
import { RemoteError, remoteErrorIn } from './remote-error';
import { quoted, RemoteHttp, type RemoteOptions } from './remote-http';
import { bodyOf, type Handshake, Session, type SessionOptions } from './session';

const CHECK_THE_URL = 'Check the URL, which usually ends in /mcp or /sse.';

/** Opens sessions with one remote server, in whichever way it speaks. */
export class RemoteServer {
  private readonly http: RemoteHttp;
  private readonly closing = new Set<Promise<void>>();

  constructor(private readonly options: RemoteOptions) {
    this.http = new RemoteHttp(options);
  }

  /** Of its OAuth tokens. */
  get issuer(): string | undefined {
    return this.http.token?.issuer;
  }

  async open(options: SessionOptions): Promise<Session> {
    const connectMs = this.options.limits.remoteConnectSeconds * 1000;
    return this.limited('remoteConnectSeconds', async (signal) => {
      let failure: unknown;
      let handshake: Handshake | undefined = 'auto';
      while (handshake) {
        const session = new Session(this.http, handshake, options, Math.ceil(connectMs));
        try {
          await session.connect(signal);
          return session;
        } catch (error) {
          // A server that has no HTTP+SSE either is better explained by its answer to the POST.
          const hasNoSse = error instanceof SseError || signal.aborted;
          if (handshake !== 'sse' || !hasNoSse) failure = error;
          handshake = signal.aborted ? undefined : this.nextHandshake(handshake, error);
        }
      }
      throw handshakeFailure(failure);
    });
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

  private nextHandshake(failed: Handshake, error: unknown): Handshake | undefined {
    if (failed === 'sse' || remoteErrorIn(error)) return undefined;
    const isProbe =
      failed === 'auto' &&
      error instanceof SdkError &&
      [SdkErrorCode.EraNegotiationFailed, SdkErrorCode.RequestTimeout].includes(error.code);
    // Some servers answer a POST to /sse with a stream that stays silent.
    if (isProbe) return /\/sse\/?$/.test(this.http.url.pathname) ? 'sse' : 'legacy';
    const isRefused = error instanceof SdkHttpError && error.status < 500 && error.status !== 429;
    return isRefused || isNotMcp(error) ? 'sse' : undefined;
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
      status >= 500 || status === 429
        ? `is not available: it answered HTTP ${status}.${said}`
        : `does not answer as an MCP server (HTTP ${status}). ${CHECK_THE_URL}${said}`,
    );
  }
  const isSilent = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
  return isSilent ? new RemoteError(`did not answer. ${CHECK_THE_URL}`) : error;
}
