import {
  auth,
  AuthorizationServerMismatchError,
  ClientCredentialsProvider,
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
} from '@modelcontextprotocol/client';
import type { RemoteSource } from './remote-address';
import { RemoteError, remoteErrorIn } from './remote-error';

/** The part of its lifetime after which a token is renewed. */
const RENEW_AT = 0.9;
/** Masking a shorter one would damage ordinary text. */
const MIN_MASKED_LENGTH = 12;
const SILENT = { warn: () => undefined };

/** The OAuth token that all sessions with one server share. The server's first 401 says where to get it. */
export class AccessToken {
  private token?: string;
  private earlier?: string;
  private renewAt = Infinity;
  private renewal?: Promise<void>;
  private challenge: ReturnType<typeof extractWWWAuthenticateParams> = {};

  constructor(
    private readonly client: NonNullable<RemoteSource['oauth']>,
    private readonly serverUrl: URL,
    private readonly fetchFn: FetchLike,
    /** Once the issuer is pinned, the client secret is sent to no other. */
    public issuer?: string,
  ) {}

  async current(): Promise<string | undefined> {
    if (this.renewal ?? Date.now() >= this.renewAt) await this.renew();
    return this.token;
  }

  /** Requests that were refused with the same token share one renewal. */
  async replace(refused: string | undefined, response: Response): Promise<void> {
    if (refused !== this.token) return;
    this.challenge = extractWWWAuthenticateParams(response);
    await this.renew();
  }

  readonly redact = (text: string): string =>
    [this.token, this.earlier].reduce<string>(
      (masked, token = '') =>
        token.length < MIN_MASKED_LENGTH ? masked : masked.replaceAll(token, '***'),
      text,
    );

  private renew(): Promise<void> {
    return (this.renewal ??= this.fetchToken().finally(() => (this.renewal = undefined)));
  }

  private async fetchToken(): Promise<void> {
    const { client, serverUrl, challenge } = this;
    const provider = new ClientCredentialsProvider({
      clientId: client.client_id,
      clientSecret: client.client_secret,
      expectedIssuer: this.issuer,
      logger: SILENT,
    });
    // Discovery skips an unreachable address, and would then report a different one as the cause.
    let unreached: unknown;
    const fetchFn: FetchLike = (url, init) =>
      this.fetchFn(url, init).catch((error: unknown) => {
        unreached ??= error;
        throw error;
      });
    const { resourceMetadataUrl } = challenge;
    const scope = client.scope ?? challenge.scope;
    await auth(provider, { serverUrl, resourceMetadataUrl, scope, fetchFn }).catch(
      (error: Error) => {
        throw noToken((unreached as Error | undefined) ?? error);
      },
    );
    const tokens = provider.tokens();
    [this.earlier, this.token, this.issuer] = [this.token, tokens?.access_token, tokens?.issuer];
    this.renewAt = Date.now() + (tokens?.expires_in ?? Infinity) * 1000 * RENEW_AT;
  }
}

function noToken(error: Error): RemoteError {
  if (error instanceof AuthorizationServerMismatchError) {
    return new RemoteError(
      'now names a different OAuth issuer than when it was added. The client secret was not sent to it. ' +
        'If you expect that, upgrade the upload.',
    );
  }
  const cause = remoteErrorIn(error)?.message;
  if (cause) return new RemoteError(`needs an OAuth token, whose issuer ${cause}`);
  const code = error instanceof OAuthError ? `${error.code}: ` : '';
  return new RemoteError(
    `needs an OAuth token, and none was issued. Check the client's id, secret and scope. ${code}${error.message}`,
  );
}
