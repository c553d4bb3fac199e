import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { ForbiddenException, Injectable, UnauthorizedException } from '@nestjs/common';
import { Settings } from '../config/settings';
import { AdminKey } from './admin-key';
import { ADMIN, type Caller, may, type Scope } from './caller';
import { HostPolicy } from './host-policy';
import { forwardingHeader, keylessCaller, whyKeyIsAlwaysNeeded } from './trust';

const HOW_TO_GET_A_KEY =
  'Send the admin key as "Authorization: Bearer <key>". The first start printed it; it is ' +
  "MCP_BOX_ADMIN_KEY, or else in config/admin.key under the server's MCP_BOX_HOME.";

function digest(key: string): Buffer {
  return createHash('sha256').update(key).digest();
}

function unauthorized(reason: string): UnauthorizedException {
  return new UnauthorizedException(`${reason} ${HOW_TO_GET_A_KEY}`);
}

/** Decides who an HTTP request comes from. Each refusal is thrown as an `HttpException`. */
@Injectable()
export class AccessService {
  private readonly hosts: HostPolicy;
  private readonly adminDigest: Buffer;
  private readonly keyless: Caller;
  private readonly alwaysNeedsKey?: string;

  constructor(
    private readonly settings: Settings,
    adminKey: AdminKey,
  ) {
    this.hosts = new HostPolicy(settings);
    this.adminDigest = digest(adminKey.value);
    this.keyless = keylessCaller(settings);
    this.alwaysNeedsKey = whyKeyIsAlwaysNeeded(settings);
  }

  checkHostAndOrigin({ host, origin }: IncomingHttpHeaders): void {
    const refusal = this.hosts.refusal(host, origin);
    if (refusal) throw new ForbiddenException(refusal);
  }

  authorize(headers: IncomingHttpHeaders, scope: Scope): Caller {
    const caller = headers.authorization
      ? this.holderOf(headers.authorization)
      : this.callerWithNoKey(headers);
    if (may(caller, scope)) return caller;
    const because = scope === 'author' ? ', because SANDBOX_MODE=local has no sandbox' : '';
    throw unauthorized(`This needs a key${because}.`);
  }

  private holderOf(authorization: string): Caller {
    const key = /^Bearer +(\S+)$/i.exec(authorization)?.[1];
    if (key === undefined) throw unauthorized('The Authorization header is not a Bearer key.');
    if (timingSafeEqual(digest(key), this.adminDigest)) return ADMIN;
    throw unauthorized('The key is not valid.');
  }

  private callerWithNoKey(headers: IncomingHttpHeaders): Caller {
    if (this.alwaysNeedsKey) throw unauthorized(`A key is needed, because ${this.alwaysNeedsKey}.`);
    const header = this.settings.access.mode !== 'open' && forwardingHeader(headers);
    if (header) throw unauthorized(`A key is needed behind a proxy (the request has ${header}).`);
    return this.keyless;
  }
}
