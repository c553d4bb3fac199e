import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders, ServerResponse } from 'node:http';
import { ForbiddenException, Injectable } from '@nestjs/common';
import { ANONYMOUS_ID, KEY_ID_PREFIX } from '../common/caller-ids';
import type { Scope } from '../common/scopes';
import { sha256 } from '../common/sha256';
import { Settings } from '../config/settings';
import { ChallengeException } from '../http/exceptions';
import { AdminKey } from './admin-key';
import { ADMIN, type Caller, may } from './caller';
import { HostPolicy } from './host-policy';
import { KeysService } from './keys/keys.service';
import { LastUseService } from './keys/last-use.service';
import { BadTokenError, TokensService } from './oauth/tokens.service';
import { OpenResponses } from './open-responses.service';
import { RightsCache } from './rights-cache.service';
import { forwardingHeader, whyKeyIsAlwaysNeeded } from './trust';

const HOW_TO_GET_A_KEY =
  'Send a key that an admin has issued, or the admin key, as "Authorization: Bearer <key>". The first start ' +
  "printed the admin key; it is MCP_BOX_ADMIN_KEY, or else in config/admin.key under the server's MCP_BOX_HOME.";
const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;

/** Why a request has no caller. */
type Refused = string;

/** Decides who an HTTP request comes from. */
@Injectable()
export class AccessService {
  private readonly hosts: HostPolicy;
  private readonly adminHash: Buffer;
  private keyless: Caller = { id: ANONYMOUS_ID, scopes: ['call'] };
  private readonly alwaysNeedsKey?: string;

  constructor(
    private readonly settings: Settings,
    private readonly keys: KeysService,
    private readonly tokens: TokensService,
    private readonly responses: OpenResponses,
    private readonly cache: RightsCache,
    private readonly lastUse: LastUseService,
    adminKey: AdminKey,
  ) {
    this.hosts = new HostPolicy(settings);
    this.adminHash = Buffer.from(sha256(adminKey.value));
    this.alwaysNeedsKey = whyKeyIsAlwaysNeeded(settings);
  }

  /**
   * Without a sandbox an upload is as good as a shell, so keyless callers cannot add one until this
   * is called.
   */
  allowKeylessAuthoring(): void {
    this.keyless = { id: ANONYMOUS_ID, scopes: ['call', 'author'] };
  }

  checkHostAndOrigin({ host, origin }: IncomingHttpHeaders): void {
    const refusal = this.hosts.refusal(host, origin);
    if (refusal) throw new ForbiddenException(refusal);
  }

  /** Rejects with `ChallengeException`. The response is ended should the key be revoked or lose the scope while it is open. */
  async authorize(response: ServerResponse, scope: Scope, ...others: Scope[]): Promise<Caller> {
    const { headers } = response.req;
    const caller = headers.authorization
      ? await this.authenticate(headers.authorization)
      : this.callerWithNoKey(headers);
    if (typeof caller === 'string') throw this.unauthorized(caller, scope, response);
    if (caller.expiresAt !== undefined && caller.expiresAt <= Date.now()) {
      throw this.unauthorized('The key has expired.', scope, response);
    }
    if (caller.id.startsWith(KEY_ID_PREFIX)) this.lastUse.note(caller.id);
    const scopes = [scope, ...others];
    if (scopes.some((each) => may(caller, each))) {
      this.responses.track(caller, response, scopes);
      return caller;
    }
    if (caller.id === ANONYMOUS_ID) {
      const { mode } = this.settings.sandbox;
      const because = scope === 'author' ? `, because SANDBOX_MODE=${mode} has no sandbox` : '';
      throw this.unauthorized(`This needs a key${because}.`, scope, response);
    }
    const message = `This needs the scope ${scope}, which the key does not have.`;
    const isEnough = (wider: Caller): boolean =>
      scope === 'admin' ? may(wider, scope) : may(wider, scope) && !may(wider, 'admin');
    const challenge =
      (scope !== 'call' && this.tokens.stepUp(caller, response.req, isEnough)) ||
      this.tokens.challenge(scope, response.req);
    throw new ChallengeException(403, message, { error: 'insufficient_scope', ...challenge });
  }

  /**
   * A stored caller's current rights, or undefined if its key is revoked or has expired. A token's
   * expiry is ignored, and a nested call keeps its runbook's grants.
   */
  current(caller: Caller): Caller | undefined {
    return this.cache.current(caller);
  }

  /** Called on every replica, after any key or role has changed. */
  onChange(listener: () => void): void {
    this.cache.onChange(listener);
  }

  private async authenticate(authorization: string): Promise<Caller | Refused> {
    const key = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (key === undefined) return 'The Authorization header is not a Bearer key.';
    const hash = sha256(key);
    if (timingSafeEqual(Buffer.from(hash), this.adminHash)) return ADMIN;
    if (this.tokens.issuer !== undefined && JWT.test(key)) {
      return this.tokens.authenticate(key, hash).catch(refusalOfToken);
    }
    return (await this.keys.authenticate(hash)) ?? 'The key is not valid.';
  }

  private callerWithNoKey(headers: IncomingHttpHeaders): Caller | Refused {
    if (this.alwaysNeedsKey) return `A key is needed, because ${this.alwaysNeedsKey}.`;
    const header = this.settings.access.mode !== 'open' && forwardingHeader(headers);
    return header ? `A key is needed behind a proxy (the request has ${header}).` : this.keyless;
  }

  private unauthorized(reason: string, scope: Scope, { req }: ServerResponse): ChallengeException {
    const wasSent = req.headers.authorization !== undefined && this.tokens.issuer !== undefined;
    const challenge = {
      ...(wasSent && { error: 'invalid_token' }),
      ...this.tokens.challenge(scope, req),
    };
    return new ChallengeException(401, `${reason} ${HOW_TO_GET_A_KEY}`, challenge);
  }
}

function refusalOfToken(error: unknown): Refused {
  if (error instanceof BadTokenError) return `The token is not valid: ${error.message}.`;
  throw error;
}
