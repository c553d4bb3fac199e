import { timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import { ForbiddenException, Injectable } from '@nestjs/common';
import { sha256 } from '../common/sha256';
import { Settings } from '../config/settings';
import type { Exchange, RequestHead } from '../http/exchange';
import { ChallengeError } from '../http/failure';
import { AdminKey } from './admin-key';
import { ADMIN, ANONYMOUS_ID, type Caller, may, type Scope } from './caller';
import { HostPolicy } from './host-policy';
import { KeysService } from './keys/keys.service';
import { BadTokenError, TokensService } from './oauth/tokens.service';
import { OpenResponses } from './open-responses.service';
import { forwardingHeader, keylessCaller, whyKeyIsAlwaysNeeded } from './trust';

const HOW_TO_GET_A_KEY =
  'Send a key that an admin has issued, or the admin key, as "Authorization: Bearer <key>". The first start ' +
  "printed the admin key; it is MCP_BOX_ADMIN_KEY, or else in config/admin.key under the server's MCP_BOX_HOME.";
const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;

/** Why a request has no caller. */
type Refused = string;

interface Credential {
  /** Where it was last seen. The shortcut gives repeated heads the same object. */
  headers: IncomingHttpHeaders;
  readonly header: Buffer;
  readonly key?: string;
  readonly hash: string;
  readonly isAdmins: boolean;
}

/** Decides who an HTTP request comes from. */
@Injectable()
export class AccessService {
  private readonly hosts: HostPolicy;
  private readonly adminHash: Buffer;
  /** Saves hashing one key again for each request. Whether it is still valid is asked each time. */
  private readonly lastCredentials = new WeakMap<Socket, Credential>();
  private readonly keyless: Caller;
  private readonly alwaysNeedsKey?: string;

  constructor(
    private readonly settings: Settings,
    private readonly keys: KeysService,
    private readonly tokens: TokensService,
    private readonly responses: OpenResponses,
    adminKey: AdminKey,
  ) {
    this.hosts = new HostPolicy(settings);
    this.adminHash = Buffer.from(sha256(adminKey.value));
    this.keyless = keylessCaller(settings);
    this.alwaysNeedsKey = whyKeyIsAlwaysNeeded(settings);
  }

  checkHostAndOrigin({ host, origin }: IncomingHttpHeaders): void {
    const refusal = this.hosts.refusal(host, origin);
    if (refusal) throw new ForbiddenException(refusal);
  }

  /**
   * Throws or rejects with `ChallengeError`. A known key needs no promise, which would cost a quick
   * call dearly. The response is ended should the key be revoked while it is open.
   */
  authorize(response: Exchange, scope: Scope): Caller | Promise<Caller> {
    const { headers } = response.req;
    const found = headers.authorization
      ? this.holderOf(this.credentialOf(response.req))
      : this.callerWithNoKey(headers);
    if (found instanceof Promise)
      return found.then((caller) => this.admit(caller, scope, response));
    return this.admit(found, scope, response);
  }

  private admit(caller: Caller | Refused, scope: Scope, response: Exchange): Caller {
    if (typeof caller === 'string') throw this.unauthorized(caller, scope, response);
    if (caller.expiresAt !== undefined && caller.expiresAt <= Date.now()) {
      throw this.unauthorized('The key has expired.', scope, response);
    }
    if (may(caller, scope)) {
      this.responses.track(caller, response);
      return caller;
    }
    if (caller.id === ANONYMOUS_ID) {
      const because = scope === 'author' ? ', because SANDBOX_MODE=local has no sandbox' : '';
      throw this.unauthorized(`This needs a key${because}.`, scope, response);
    }
    const challenge = {
      error: 'insufficient_scope',
      ...this.tokens.challenge(scope, response.req),
    };
    throw new ChallengeError(
      403,
      `This needs the scope ${scope}, which the key does not have.`,
      challenge,
    );
  }

  private holderOf({
    key,
    hash,
    isAdmins,
  }: Credential): Caller | Refused | Promise<Caller | Refused> {
    if (key === undefined) return 'The Authorization header is not a Bearer key.';
    if (isAdmins) return ADMIN;
    if (this.tokens.issuer !== undefined && JWT.test(key)) {
      const holder = this.tokens.holderOf(key, hash);
      return holder instanceof Promise ? holder.catch(refusalOfToken) : holder;
    }
    const holder = this.keys.holderOf(hash);
    return holder instanceof Promise
      ? holder.then((caller) => caller ?? 'The key is not valid.')
      : holder;
  }

  private credentialOf({ headers, socket }: RequestHead): Credential {
    const last = this.lastCredentials.get(socket);
    if (last?.headers === headers) return last;
    const { authorization = '' } = headers;
    const header = Buffer.from(authorization);
    // Behind a proxy, the last header on a connection may be another caller's.
    if (last?.header.length === header.length && timingSafeEqual(last.header, header)) {
      last.headers = headers;
      return last;
    }
    const key = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    const hash = sha256(key ?? '');
    const credential = {
      headers,
      header,
      key,
      hash,
      isAdmins: timingSafeEqual(Buffer.from(hash), this.adminHash),
    };
    this.lastCredentials.set(socket, credential);
    return credential;
  }

  private callerWithNoKey(headers: IncomingHttpHeaders): Caller | Refused {
    if (this.alwaysNeedsKey) return `A key is needed, because ${this.alwaysNeedsKey}.`;
    const header = this.settings.access.mode !== 'open' && forwardingHeader(headers);
    return header ? `A key is needed behind a proxy (the request has ${header}).` : this.keyless;
  }

  private unauthorized(reason: string, scope: Scope, { req }: Exchange): ChallengeError {
    const wasSent = req.headers.authorization !== undefined && this.tokens.issuer !== undefined;
    const challenge = {
      ...(wasSent && { error: 'invalid_token' }),
      ...this.tokens.challenge(scope, req),
    };
    return new ChallengeError(401, `${reason} ${HOW_TO_GET_A_KEY}`, challenge);
  }
}

function refusalOfToken(error: unknown): Refused {
  if (error instanceof BadTokenError) return `The token is not valid: ${error.message}.`;
  throw error;
}
