import type { FetchLike } from '@modelcontextprotocol/client';
import { VERSION } from '../../../common/version';
import type { Limits } from '../../../config/limit';
import type { EgressDialer } from '../../../sandbox/egress/egress-dialer.service';
import type { ProgramOptions } from '../../../sandbox/program';
import { AccessToken } from './access-token';
import { boundedResponse, type Reading } from './bounded-response';
import { EgressClient, type HttpRequest } from './egress-client';
import { fill, HEADER_VALUE, namesIn, type RemoteSource } from './remote-address';
import { RemoteError } from './remote-error';

export interface RemoteOptions {
  readonly source: RemoteSource;
  readonly program: ProgramOptions;
  readonly dialer: EgressDialer;
  readonly limits: Limits;
  /** The pinned issuer of its OAuth tokens, if any. */
  readonly issuer?: string;
}

type FetchOptions = Pick<Reading, 'onRefused'> & Pick<HttpRequest, 'headersTimeout'>;

/** The `fetch` through which the SDK reaches one remote server, with that server's credentials. */
export class RemoteHttp {
  readonly url: URL;
  readonly token?: AccessToken;
  private readonly client: EgressClient;

  constructor(private readonly options: RemoteOptions) {
    const { source, program, dialer, limits, issuer } = options;
    this.url = new URL(fill(source.url, program.variables, percentEncoded));
    this.client = new EgressClient(dialer, program.policy.network, limits, this.url);
    if (!source.oauth) return;
    const filled = Object.entries(source.oauth).map(([field, text]) => [
      field,
      fill(text, program.variables),
    ]);
    const client = Object.fromEntries(filled) as typeof source.oauth;
    this.token = new AccessToken(client, this.url, this.fetchForOAuth, issuer);
  }

  fetchWith({ onRefused, headersTimeout }: FetchOptions): FetchLike {
    const reading = { limits: this.options.limits, redact: this.token?.redact, onRefused };
    const send = async (url: URL, request: HttpRequest, mayRenew: boolean): Promise<Response> => {
      const token = await this.token?.current();
      const raw = await this.client.follow(url, { ...request, credentials: this.headers(token) });
      const response = await boundedResponse(raw, reading);
      if (response.status !== 401 && response.status !== 403) return response;
      if (!(this.token && mayRenew && response.status === 401) || raw.elsewhere) {
        throw await this.refusal(response, raw.elsewhere);
      }
      await this.token.replace(token, response);
      return send(url, request, false);
    };
    return (url, init) => {
      const request = requestOf(init);
      // A stream that has nothing to say yet may not have sent its headers.
      const limited = request.method === 'GET' ? request : { ...request, headersTimeout };
      return send(new URL(url), limited, true);
    };
  }

  close(): Promise<void> {
    return this.client.close();
  }

  /** The SDK follows the redirects of these requests itself, and only within an origin. */
  private readonly fetchForOAuth: FetchLike = async (address, init) => {
    const { limits } = this.options;
    const url = new URL(address);
    const signal = AbortSignal.timeout(Math.ceil(limits.remoteConnectSeconds * 1000));
    const credentials = url.origin === this.url.origin ? this.headers() : {};
    const request = { ...requestOf(init), credentials, signal };
    return boundedResponse(await this.client.send(url, request), { limits });
  };

  private headers(token?: string): Record<string, string> {
    const { source, program } = this.options;
    const headers = Object.entries(source.headers ?? {}).map(([name, template]) => {
      const value = fill(template, program.variables);
      if (HEADER_VALUE.test(value)) return [name.toLowerCase(), value] as const;
      throw new RemoteError(
        `cannot be sent the header ${name}: the secret ${namesIn(template).join(' or ')} is not one line of ASCII`,
      );
    });
    return {
      'user-agent': `mcp-box/${VERSION}`,
      ...Object.fromEntries(headers),
      ...(token && { authorization: `Bearer ${token}` }),
    };
  }

  private async refusal(response: Response, elsewhere?: string): Promise<RemoteError> {
    const { source } = this.options;
    const status = `HTTP ${response.status}`;
    if (elsewhere) {
      return new RemoteError(
        `redirects to ${elsewhere}, which answered ${status}. Credentials do not follow a redirect ` +
          'to another origin. If you trust that one, add the server by its address there.',
      );
    }
    const remedy = source.oauth
      ? "Check the OAuth client's scope and rights."
      : (source.headers ?? namesIn(source.url)[0])
        ? 'Check its headers, and the secrets that they name.'
        : 'It needs credentials: give it a header such as "Authorization: Bearer ${TOKEN}", or an OAuth client.';
    return new RemoteError(`refused access (${status}). ${remedy}${quoted(await response.text())}`);
  }
}

/** What a server said with an error, unless that is a web page. */
export function quoted(body: string): string {
  return /^\s*(<|$)/.test(body) ? '' : ` It said: ${body}`;
}

/** In a form that `SecretMask` knows, should the server repeat it. */
function percentEncoded(value: string): string {
  return new URLSearchParams({ v: value }).toString().slice('v='.length).replaceAll('+', '%20');
}

function requestOf({ method = 'GET', headers, body, signal }: RequestInit = {}): HttpRequest {
  return {
    method,
    headers: Object.fromEntries(new Headers(headers)),
    body: (body as string | URLSearchParams | undefined)?.toString(),
    signal,
  };
}
