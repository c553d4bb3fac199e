import { ForbiddenException, Injectable } from '@nestjs/common';
import { z } from 'zod';
import { AdminKey } from '../access/admin-key';
import { type Caller, KEY_ID_PREFIX } from '../access/caller';
import type { KeyView, NewKeyView } from '../access/keys/key.dto';
import { KeysService } from '../access/keys/keys.service';
import { HOUR_MS, MINUTE_MS } from '../common/durations';
import { NotFoundError } from '../common/refusals';
import { Store } from '../storage/store';
import { type Link, linkIn, newToken } from './link-token';

export const LINK_MINUTES = 15;
const SESSION_SECONDS = 12 * 3600;
const KEY_NAME = 'console';
const SPENT = { kind: 'server', id: 'spent-console-links' } as const;
/** A replica whose clock is behind must still find the link among the spent ones. */
const CLOCK_SKEW_MS = HOUR_MS;

/** When each link expires, by its id. */
const spentLinks = z.record(z.string(), z.number()).catch({});

function refusal(reason: string): ForbiddenException {
  return new ForbiddenException(
    `This sign-in link ${reason}. Run "mcp-box console" for a new one, or sign in with the admin key.`,
  );
}

function hasExpired({ expires_at }: KeyView): boolean {
  return expires_at !== null && Date.parse(expires_at) <= Date.now();
}

/** Exchanges one-time links for admin keys that expire, so a browser never keeps a lasting key. */
@Injectable()
export class SignInService {
  constructor(
    private readonly adminKey: AdminKey,
    private readonly keys: KeysService,
    private readonly store: Store,
  ) {}

  /** The token is in the fragment, which a browser sends to no server or proxy. */
  newLink({ id }: Caller): { path: string } {
    const expiresAt = Date.now() + LINK_MINUTES * MINUTE_MS;
    return { path: `/#link=${newToken({ expiresAt, madeBy: id }, this.adminKey.value)}` };
  }

  async redeem(token: string): Promise<NewKeyView> {
    const link = linkIn(token, this.adminKey.value);
    if (!link) throw refusal('is incomplete, or belongs to another server');
    if (link.expiresAt <= Date.now()) throw refusal(`is more than ${LINK_MINUTES} minutes old`);
    if (await this.hasLapsed(link.madeBy))
      throw refusal('was made with a key that is no longer valid');
    await this.spend(link);
    const maker: Caller = { id: link.madeBy, scopes: ['admin'] };
    await this.removeExpiredKeys(maker);
    return this.keys.create(
      { name: KEY_NAME, scopes: ['admin'], expires_in: SESSION_SECONDS },
      maker,
    );
  }

  private async hasLapsed(callerId: string): Promise<boolean> {
    if (!callerId.startsWith(KEY_ID_PREFIX)) return false;
    const key = (await this.keys.list()).find(({ id }) => id === callerId);
    return !key || hasExpired(key);
  }

  private async spend({ id, expiresAt }: Link): Promise<void> {
    await this.store.update(async (_, reader) => {
      const spent = spentLinks.parse(await reader.record(SPENT.kind, SPENT.id));
      if (Object.hasOwn(spent, id)) throw refusal('has been used');
      const recent = Object.entries(spent).filter(([, end]) => end + CLOCK_SKEW_MS > Date.now());
      return { records: [{ ...SPENT, value: { ...Object.fromEntries(recent), [id]: expiresAt } }] };
    });
  }

  private async removeExpiredKeys(caller: Caller): Promise<void> {
    for (const key of await this.keys.list()) {
      if (key.name !== KEY_NAME || !hasExpired(key)) continue;
      await this.keys.revoke(key.id, caller).catch((error: unknown) => {
        // Another sign-in was quicker.
        if (!(error instanceof NotFoundError)) throw error;
      });
    }
  }
}
