import type { IncomingMessage, ServerResponse } from 'node:http';
import { Injectable, type OnModuleDestroy } from '@nestjs/common';
import { KEY_ID_PREFIX } from '../common/caller-ids';
import { removeItem } from '../common/remove-item';
import type { Caller } from './caller';
import { KeysService } from './keys/keys.service';

const EXPIRY_CHECK_MS = 1000;

/** A key is checked as a request begins, so this ends the responses that outlast their key. */
@Injectable()
export class OpenResponses implements OnModuleDestroy {
  private readonly open: { response: ServerResponse; caller: Caller }[] = [];
  private readonly timer = setInterval(() => {
    const now = Date.now();
    this.end(({ expiresAt = Infinity }) => expiresAt <= now);
  }, EXPIRY_CHECK_MS).unref();

  constructor(keys: KeysService) {
    keys.onRevoked((revoked) => this.end(({ id }) => id === revoked));
  }

  track(caller: Caller, response: ServerResponse): void {
    // Access tokens last minutes, so a call that one has started may finish. Its streams end.
    const mayEnd =
      caller.id.startsWith(KEY_ID_PREFIX) ||
      (caller.expiresAt !== undefined && isStream(response.req));
    if (!mayEnd || response.destroyed) return;
    const entry = { response, caller };
    this.open.push(entry);
    response.on('close', () => removeItem(this.open, entry));
  }

  onModuleDestroy(): void {
    clearInterval(this.timer);
  }

  private end(hasLapsed: (caller: Caller) => boolean): void {
    for (const { response, caller } of [...this.open]) {
      // A key that revokes itself still gets its answer.
      if (hasLapsed(caller) && response.req.method !== 'DELETE') response.destroy();
    }
  }
}

function isStream({ method, headers }: IncomingMessage): boolean {
  return method === 'GET' || headers['mcp-method'] === 'subscriptions/listen';
}
