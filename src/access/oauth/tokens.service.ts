import { Injectable } from '@nestjs/common';
import type { JWTVerifyGetKey } from 'jose' with { 'resolution-mode': 'import' };
import { LRUCache } from 'lru-cache';
import { errorCode } from '../../common/disk';
import { UnavailableError } from '../../common/refusals';
import { Settings } from '../../config/settings';
import { mcpUrls, reachableHost } from '../../http/urls';
import type { Caller, Scope } from '../caller';
import { findJwksUrl } from './issuer-metadata';
import { callerWithClaims } from './token-claims';

export const METADATA_PATH = '.well-known/oauth-protected-resource';
/** Short, so that a signing key that the issuer has withdrawn soon stops counting. */
const VERIFIED_MS = 60_000;
const RETRY_MS = 5000;
/** jose's errors that are the issuer's fault, and not the token's. */
const ISSUER_FAULTS = new Set(['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID']);

/** The message completes "The token is not valid: …". */
export class BadTokenError extends Error {}

/** OAuth, as a resource server: checks the JWTs of one issuer, and tells clients where to get one. */
@Injectable()
export class TokensService {
  readonly issuer?: string;
  private readonly resource: string;
  private readonly verified = new LRUCache<string, Caller>({ max: 10_000, ttl: VERIFIED_MS });
  private keys?: Promise<JWTVerifyGetKey>;

  constructor(private readonly settings: Settings) {
    const { oauth, listen } = settings;
    this.issuer = oauth.issuer;
    this.resource = mcpUrls(settings, listen ? reachableHost(listen) : 'localhost').mcp;
  }

  /** RFC 9728. Clients check that it names the URL that they use, which may be that of `/sse`. */
  metadata(path: string): object {
    const { claim, rules } = this.settings.oauth;
    return {
      resource: path.endsWith('/sse') ? this.resource.replace(/mcp$/, 'sse') : this.resource,
      resource_name: 'MCP Box',
      authorization_servers: [this.issuer],
      bearer_methods_supported: ['header'],
      ...(claim === 'scope' && { scopes_supported: [...new Set(rules.map(({ value }) => value))] }),
    };
  }

  /** The parameters of a `WWW-Authenticate` challenge that lead a client to a token with this scope. */
  challenge(scope: Scope, path: string): Record<string, string> {
    if (this.issuer === undefined) return {};
    const { claim, rules } = this.settings.oauth;
    const value = claim === 'scope' ? rules.find((rule) => rule.scope === scope)?.value : undefined;
    const endpoint = /^\/(sse|messages)/.test(path) ? 'sse' : 'mcp';
    return {
      resource_metadata: new URL(`${METADATA_PATH}/${endpoint}`, this.resource).href,
      ...(value && { scope: value }),
    };
  }

  /** Rejects with `BadTokenError`, or with `UnavailableError` where the issuer's keys cannot be had. */
  holderOf(token: string, hash: string): Caller | Promise<Caller> {
    return this.verified.get(hash) ?? this.verify(token, hash);
  }

  private async verify(token: string, hash: string): Promise<Caller> {
    const { oauth } = this.settings;
    const audience = oauth.audience ?? [this.resource, this.resource.replace(/mcp$/, 'sse')];
    try {
      const { jwtVerify } = await import('jose');
      const options = {
        issuer: this.issuer,
        audience,
        requiredClaims: ['exp', 'sub'],
        clockTolerance: 5,
      };
      const { payload } = await jwtVerify(token, await this.issuerKeys(), options);
      const caller = callerWithClaims(payload, oauth);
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
