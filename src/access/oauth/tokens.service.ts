import type { IncomingMessage } from 'node:http';
import { Injectable } from '@nestjs/common';
import type { JWTVerifyGetKey } from 'jose' with { 'resolution-mode': 'import' };
import { LRUCache } from 'lru-cache';
import { errorCode } from '../../common/disk';
import { UnavailableError } from '../../common/refusals';
import type { Scope } from '../../common/scopes';
import { Settings } from '../../config/settings';
import { mcpUrls, type McpUrls, reachableHost } from '../../http/urls';
import type { Caller } from '../caller';
import { findJwksUrl } from './issuer-metadata';
import { scopesToRequest } from './requested-scopes';
import { callerOfClaims } from './token-claims';

export const METADATA_PATH = '.well-known/oauth-protected-resource';
/** Short, so that a signing key that the issuer has withdrawn soon stops counting. */
const VERIFIED_MS = 60_000;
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

  constructor(private readonly settings: Settings) {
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
    const scopes = scopesToRequest(this.settings.oauth, scope);
    const endpoint = /^\/(sse|messages)/.test(request.url ?? '') ? 'sse' : 'mcp';
    return {
      resource_metadata: new URL(`${METADATA_PATH}/${endpoint}`, this.resourceAt(request).mcp).href,
      ...(scopes.length > 0 && { scope: scopes.join(' ') }),
    };
  }

  /** Rejects with `BadTokenError`, or with `UnavailableError` where the issuer's keys cannot be had. */
  async authenticate(token: string, hash: string): Promise<Caller> {
    return this.verified.get(hash) ?? this.verify(token, hash);
  }

  private resourceAt({ headers: { host = '' } }: IncomingMessage): McpUrls {
    return this.resources.get(host.toLowerCase().replace(/:\d+$/, '')) ?? this.defaultResource;
  }

  private async verify(token: string, hash: string): Promise<Caller> {
    const { oauth } = this.settings;
    const audience =
      oauth.audience ?? [...this.resources.values()].flatMap(({ mcp, sse }) => [mcp, sse]);
    try {
      const { jwtVerify } = await import('jose');
      const options = {
        issuer: this.issuer,
        audience,
        requiredClaims: ['exp', 'sub'],
        clockTolerance: 5,
      };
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
        `Tokens cannot be checked now, as the keys of ${this.issuer} cannot be had: ${message}.`,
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
