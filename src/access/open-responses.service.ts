import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { KEY_ID_PREFIX } from '../common/caller-ids';
import { removeItem } from '../common/remove-item';
import type { Scope } from '../common/scopes';
import { type Caller, may } from './caller';
import { RightsCache } from './rights-cache.service';

const EXPIRY_CHECK_MS = 1000;
const CHANGES_RIGHTS = /^\/api\/v1\/(keys\/[^?]|roles\/|apply)/;

interface OpenResponse {
  readonly response: ServerResponse;
  readonly caller: Caller;
  /** Any one of them allows it. */
  readonly scopes: readonly Scope[];
}

/**
 * Keys are checked when a request begins. This closes open responses whose key or scope has since
 * gone.
 */
@Injectable()
export class OpenResponses implements OnModuleDestroy {
  private readonly open: OpenResponse[] = [];
  private readonly timer = setInterval(() => this.endLapsed(), EXPIRY_CHECK_MS).unref();

  constructor(private readonly cache: RightsCache) {
    cache.onChange(() => this.endLapsed());
  }

  track(caller: Caller, response: ServerResponse, scopes: readonly Scope[]): void {
    // Access tokens are short-lived, so expiry closes a token's streams but lets its calls finish.
    const mayEnd = caller.id.startsWith(KEY_ID_PREFIX) || (caller.claims && isStream(response.req));
    if (!mayEnd || response.destroyed) return;
    const entry = { response, caller, scopes };
    this.open.push(entry);
    response.on('close', () => removeItem(this.open, entry));
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
  }

  private endLapsed(): void {
    for (const entry of [...this.open]) {
      if (this.hasLapsed(entry) && !changesRights(entry.response.req)) entry.response.destroy();
    }
  }

  private hasLapsed({ response: { req }, caller, scopes }: OpenResponse): boolean {
    const now = this.cache.current(caller);
    if (!now || (now.expiresAt ?? Infinity) <= Date.now()) return true;
    // A call belongs to the key, so it survives a rotation of the secret.
    if (this.cache.isRotatedOut(caller) && (isStream(req) || !req.complete)) return true;
    return !scopes.some((scope) => may(now, scope));
  }
}

/** A key that revokes, demotes or rotates itself still gets its answer. */
function changesRights({ method, url = '', complete }: IncomingMessage): boolean {
  return method === 'DELETE' || (method !== 'GET' && complete && CHANGES_RIGHTS.test(url));
}

export function isStream({ method, headers }: IncomingMessage): boolean {
  return method === 'GET' || headers['mcp-method'] === 'subscriptions/listen';
}
