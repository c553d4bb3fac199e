import type { IncomingMessage } from 'node:http';
import { Injectable } from '@nestjs/common';
import type { JWTVerifyGetKey } from 'jose' with { 'resolution-mode': 'import' };
import { LRUCache } from 'lru-cache';
import { errorCode } from '../../common/disk';
import { isObject } from '../../common/is-object';
import { UnavailableError } from '../../common/refusals';
import type { Scope } from '../../common/scopes';
import { isTrustworthyUrl } from '../../config/access.definitions';
import { Settings } from '../../config/settings';
import { mcpUrls, type McpUrls, reachableHost } from '../../http/urls';
import type { Caller } from '../caller';
import { RightsCache } from '../rights-cache.service';
import { scopesToRequest, scopesToStepUp } from './requested-scopes';
import { callerOfClaims } from './token-claims';

export const METADATA_PATH = '.well-known/oauth-protected-resource';
/** Short, so that a signing key that the issuer has withdrawn soon stops counting. */
const VERIFIED_MS = 60_000;
const METADATA_TIMEOUT_MS = 5000;
const RETRY_MS = 5000;
const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '[::1]'];
/** jose's errors that are the issuer's fault, and not the token's. */
const ISSUER_FAULTS = new Set(['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID']);

/** The message completes "The token is not valid: …". */
export class BadTokenError extends Error {}

/** OAuth, as a resource server: checks the JWTs of one issuer, and tells clients where to get one. */
@Injectable()
export class TokensService {
  readonly issuer?: string;
  /** By host name. A fixed list: a token for another server must not pass by bringing its own `Host`. */
  private readonly resources: ReadonlyMap<string, McpUrls>;
  private readonly defaultResource: McpUrls;
  private readonly verified = new LRUCache<string, Caller>({ max: 10_000, ttl: VERIFIED_MS });
  private keys?: Promise<JWTVerifyGetKey>;

  constructor(
    private readonly settings: Settings,
    private readonly cache: RightsCache,
  ) {
    const { oauth, listen, access } = settings;
    this.issuer = oauth.issuer;
    const bound = listen ? reachableHost(listen) : 'localhost';
    const named = access.allowedHosts.filter((name) => !name.includes('*'));
    this.defaultResource = mcpUrls(settings, bound);
    this.resources = new Map(
      [bound, ...LOOPBACK_NAMES, ...named].map((name) => [name, mcpUrls(settings, name)]),
    );
  }

  /** RFC 9728. Clients check that it names the URL that they use, which may be that of `/sse`. */
  metadata(request: IncomingMessage): object {
    const scopes = scopesToRequest(this.settings.oauth, 'call');
    return {
      resource: this.resourceAt(request)[/\/sse\/?(\?|$)/.test(request.url ?? '') ? 'sse' : 'mcp'],
      resource_name: 'MCP Box',
      authorization_servers: [this.issuer],
      bearer_methods_supported: ['header'],
      ...(scopes.length > 0 && { scopes_supported: scopes }),
    };
  }

  /** The parameters of a `WWW-Authenticate` challenge that lead a client to a token with this scope. */
  challenge(scope: Scope, request: IncomingMessage): Record<string, string> {
    if (this.issuer === undefined) return {};
    return this.challengeFor(scopesToRequest(this.settings.oauth, scope), request);
  }

  /** The same, for a token that would pass the test with one further OAuth scope. Undefined where none would. */
  stepUp(
    caller: Caller,
    request: IncomingMessage,
    isEnough: (wider: Caller) => boolean,
  ): Record<string, string> | undefined {
    const scopes = scopesToStepUp(this.settings.oauth, caller, this.cache.roles, isEnough);
    return scopes && this.challengeFor(scopes, request);
  }

  /**
   * Rejects with `BadTokenError`, or with `UnavailableError` if the issuer's keys cannot be
   * fetched.
   */
  async authenticate(token: string, hash: string): Promise<Caller> {
    const caller = this.verified.get(hash) ?? (await this.verify(token, hash));
    if (!caller.claims?.roles.length) return caller;
    if (this.cache.mayBeStale) await this.cache.catchUp();
    return this.cache.current(caller) ?? caller;
  }

  private challengeFor(scopes: string[], request: IncomingMessage): Record<string, string> {
    const endpoint = /^\/(sse|messages)/.test(request.url ?? '') ? 'sse' : 'mcp';
    return {
      resource_metadata: new URL(`${METADATA_PATH}/${endpoint}`, this.resourceAt(request).mcp).href,
      ...(scopes.length > 0 && { scope: scopes.join(' ') }),
    };
  }

  private resourceAt({ headers: { host = '' } }: IncomingMessage): McpUrls {
    return this.resources.get(host.toLowerCase().replace(/:\d+$/, '')) ?? this.defaultResource;
  }

  private async verify(token: string, hash: string): Promise<Caller> {
    const { oauth } = this.settings;
    const { issuer } = oauth;
    const audience =
      oauth.audience ?? [...this.resources.values()].flatMap(({ mcp, sse }) => [mcp, sse]);
    try {
      const { jwtVerify } = await import('jose');
      const options = { issuer, audience, requiredClaims: ['exp', 'sub'], clockTolerance: 5 };
      const { payload } = await jwtVerify(token, await this.issuerKeys(), options);
      const caller = callerOfClaims(payload, oauth);
      this.verified.set(hash, caller);
      return caller;
    } catch (error) {
      const { message } = error as Error;
      const code = errorCode(error);
      if (typeof code === 'string' && code.startsWith('ERR_J') && !ISSUER_FAULTS.has(code))
        throw new BadTokenError(message);
      throw new UnavailableError(
        `Tokens cannot be checked now, because the keys of ${this.issuer} cannot be fetched: ${message}.`,
      );
    }
  }

  private issuerKeys(): Promise<JWTVerifyGetKey> {
    if (this.keys) return this.keys;
    this.keys = this.findKeys();
    this.keys.catch(() => setTimeout(() => (this.keys = undefined), RETRY_MS).unref());
    return this.keys;
  }

  private async findKeys(): Promise<JWTVerifyGetKey> {
    const { createRemoteJWKSet } = await import('jose');
    const { jwksUrl, issuer = '' } = this.settings.oauth;
    return createRemoteJWKSet(new URL(jwksUrl ?? (await findJwksUrl(issuer))));
  }
}

/** Where RFC 8414 and OpenID Connect put an issuer's metadata. */
function metadataUrls(issuer: string): Set<string> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, '');
  return new Set([
    `${origin}/.well-known/oauth-authorization-server${path}`,
    `${origin}${path}/.well-known/openid-configuration`,
    `${origin}/.well-known/openid-configuration${path}`,
  ]);
}

async function findJwksUrl(issuer: string): Promise<string> {
  for (const url of metadataUrls(issuer)) {
    const signal = AbortSignal.timeout(METADATA_TIMEOUT_MS);
    const response = await fetch(url, { redirect: 'manual', signal });
    const metadata: unknown = await response.json().catch(() => undefined);
    if (!response.ok || !isObject(metadata) || typeof metadata.jwks_uri !== 'string') continue;
    if (metadata.issuer !== issuer) {
      throw new Error(
        `it calls itself ${JSON.stringify(metadata.issuer)}; set MCP_BOX_OAUTH_ISSUER to that`,
      );
    }
    if (isTrustworthyUrl(metadata.jwks_uri)) return metadata.jwks_uri;
  }
  throw new Error('it publishes no metadata with an https jwks_uri; set MCP_BOX_OAUTH_JWKS_URL');
}
