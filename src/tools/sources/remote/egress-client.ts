import { once, setMaxListeners } from 'node:events';
import { isIP, type Socket } from 'node:net';
import { connect, createSecureContext, rootCertificates, type SecureContext } from 'node:tls';
import { Agent, type Dispatcher } from 'undici';
import { withoutBrackets } from '../../../common/brackets';
import { type Limits, quoteLimit } from '../../../config/limit';
import type { HostAndPort } from '../../../config/parsers';
import { type EgressDialer, OwnPortError } from '../../../sandbox/egress/egress-dialer.service';
import { formatTarget, ProxyError } from '../../../sandbox/egress/proxy-request';
import { trustedAuthorities } from '../../../sandbox/egress/trusted-certificates';
import type { NetworkPolicy } from '../../../sandbox/program';
import { RemoteError, untilAborted } from './remote-error';

const MAX_REDIRECTS = 5;
/** Notices a dead peer behind an event stream that is quiet. */
const TCP_KEEP_ALIVE_MS = 60_000;

let secureContext: SecureContext | undefined;

export interface HttpRequest {
  readonly method: string;
  readonly headers: Readonly<Record<string, string>>;
  /** Headers that only the URL's own origin is sent. */
  readonly credentials?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal | null;
  /** Milliseconds for the response to begin. By default there is no limit. */
  readonly headersTimeout?: number;
}

export type HttpResponse = Dispatcher.ResponseData & {
  /** The other origin that answered, after a redirect. */
  readonly elsewhere?: string;
};

type Endpoint = Pick<URL, 'protocol' | 'hostname' | 'port'>;

/** An HTTP client whose every connection passes an upload's egress rules. */
export class EgressClient {
  private readonly agent = new Agent({
    bodyTimeout: 0,
    connect: (endpoint, done) =>
      void this.connect(endpoint).then(
        (socket) => done(null, socket),
        (error: Error) => done(error, null),
      ),
  });

  constructor(
    private readonly dialer: EgressDialer,
    private readonly network: NetworkPolicy | undefined,
    private readonly limits: Limits,
    private readonly home: URL,
  ) {}

  /** Follows redirects, and keeps the method, as an MCP request means nothing without its body. */
  async follow(first: URL, request: HttpRequest): Promise<HttpResponse> {
    let [url, hasLeft] = [first, false];
    for (let count = 0; count <= MAX_REDIRECTS; count++) {
      const response = await this.send(url, hasLeft ? { ...request, credentials: {} } : request);
      const next = redirectTarget(url, request.method, response);
      if (!next) return { ...response, elsewhere: hasLeft ? url.origin : undefined };
      response.body.destroy();
      hasLeft ||= !keepsOrigin(url, next);
      url = next;
    }
    throw new RemoteError(`redirected a request more than ${MAX_REDIRECTS} times`);
  }

  async send(url: URL, request: HttpRequest): Promise<HttpResponse> {
    const { method, body, signal, headersTimeout = 0 } = request;
    const proxyHeaders = url.protocol === 'http:' && this.dialer.proxyHeadersFor(targetOf(url));
    const headers = Object.entries({ ...request.credentials, ...request.headers, host: url.host });
    // On HTTP+SSE, all the requests of a session have the same signal.
    if (signal) setMaxListeners(0, signal);
    try {
      const response = await this.agent.request({
        origin: url.origin,
        path: `${proxyHeaders ? url.origin : ''}${url.pathname}${url.search}`,
        headers: [...headers.flat(), ...(proxyHeaders || [])],
        ...{ method, body, signal, headersTimeout },
      });
      // It may be aborted before anybody reads it.
      response.body.on('error', () => undefined);
      return response;
    } catch (error) {
      throw error instanceof RemoteError || signal?.aborted ? error : connectionLost(error);
    }
  }

  close(): Promise<void> {
    return this.agent.destroy();
  }

  private async connect(endpoint: Endpoint): Promise<Socket> {
    const target = targetOf(endpoint);
    const limit = quoteLimit(this.limits, 'remoteConnectSeconds');
    const timeout = new AbortController();
    const timer = setTimeout(
      () => timeout.abort(new Error(`no answer came in time (${limit})`)),
      this.limits.remoteConnectSeconds * 1000,
    ).unref();
    const { signal } = timeout;
    try {
      const isPlainHttp = endpoint.protocol === 'http:';
      const dial = this.dialer.forPolicy(this.network);
      const socket = await untilAborted(signal, dial({ ...target, isPlainHttp }, signal));
      socket.setKeepAlive(true, TCP_KEEP_ALIVE_MS);
      return isPlainHttp ? socket : await untilAborted(signal, secure(socket, target.host));
    } catch (error) {
      throw new RemoteError(this.whyNot(target, error as Error));
    } finally {
      clearTimeout(timer);
    }
  }

  private whyNot(target: HostAndPort, error: NodeJS.ErrnoException): string {
    if (!(error instanceof ProxyError)) {
      const hint = /CERT|SIGNATURE/.test(error.code ?? '')
        ? " To trust a private authority, name its certificate in the Box's NODE_EXTRA_CA_CERTS."
        : '';
      const reason =
        error.code === 'ERR_SSL_WRONG_VERSION_NUMBER' ? 'it has no TLS' : error.message;
      return `is not available. Could not reach ${formatTarget(target)}: ${reason}.${hint}`;
    }
    if (error.status !== 403) return `is not available. ${error.message}`;
    if (error instanceof OwnPortError) return `may not be reached: ${error.message}`;
    const listed = typeof this.network === 'object' ? this.network : [];
    const needed = new Set([...listed, ...[targetOf(this.home), target].map(formatTarget)]);
    const hosts = [...needed].join(',');
    return `may not be reached: ${error.message}. For this upload alone, set its policy's network to ${hosts}.`;
  }
}

export function connectionLost(error: unknown): RemoteError {
  const { message } = error as Error;
  return new RemoteError(`did not answer, as the connection was lost (${message})`);
}

function targetOf({ protocol, hostname, port }: Endpoint): HostAndPort {
  const usualPort = protocol === 'https:' ? 443 : 80;
  return { host: withoutBrackets(hostname), port: Number(port || usualPort) };
}

async function secure(socket: Socket, host: string): Promise<Socket> {
  secureContext ??= createSecureContext({
    ca: [...new Set([...rootCertificates, ...trustedAuthorities(process.env)])],
  });
  const secured = connect({ socket, host, secureContext, servername: isIP(host) ? '' : host });
  secured.on('error', () => secured.destroy());
  await once(secured, 'secureConnect');
  return secured;
}

/** A 303 says that a POST has run, so that is not sent again. */
function redirectTarget(from: URL, method: string, response: HttpResponse): URL | undefined {
  const { statusCode, headers, body } = response;
  const isRedirect =
    [301, 302, 307, 308].includes(statusCode) || (statusCode === 303 && method === 'GET');
  const { location } = headers;
  if (!isRedirect || typeof location !== 'string') return undefined;
  const to = URL.canParse(location, from.href) ? new URL(location, from) : undefined;
  if (to && ['https:', from.protocol].includes(to.protocol)) return to;
  body.destroy();
  throw new RemoteError(
    to?.protocol === 'http:'
      ? `redirects from https to ${to.origin}, which is not encrypted. Check the URL, and the slash at its end.`
      : 'redirects to an address that is not an http or https URL',
  );
}

/** The usual move from http to https stays with the same server. */
function keepsOrigin(from: URL, to: URL): boolean {
  return from.origin === to.origin || (from.host === to.host && !to.port);
}
