import { ForbiddenException, Injectable } from '@nestjs/common';
import { AdminKey } from '../access/admin-key';
import { type Caller, may } from '../access/caller';
import { secretEndsAt } from '../access/keys/key-holders';
import { type KeyOptions, resolveKeyOptions } from '../access/keys/key-options';
import type { KeyResponse, NewKeyResponse } from '../access/keys/key.dto';
import { KeysService } from '../access/keys/keys.service';
import { rightsOf } from '../access/rights';
import { RightsCache } from '../access/rights-cache.service';
import { resolveRights } from '../access/rights.dto';
import { KEY_ID_PREFIX } from '../common/caller-ids';
import { HOUR_MS, MINUTE_MS } from '../common/durations';
import { NotFoundError } from '../common/refusals';
import { ServerStateRepository } from '../storage/records/server-state.repository';
import { Store } from '../storage/store';
import { type Link, linkIn, newToken } from './link-token';

export const LINK_MINUTES = 15;
const SESSION_MS = 12 * HOUR_MS;
/** An approver is no admin, so must not be able to fill the store with keys. */
const MAX_APPROVER_SESSIONS = 20;
const KEY_NAME = 'console';
/** A replica whose clock is behind must still find the link among the spent ones. */
const CLOCK_SKEW_MS = HOUR_MS;
const ADMIN_RIGHTS = resolveRights({ scopes: ['admin'] }, 'key');
const APPROVER_RIGHTS = resolveRights({ scopes: ['approve'] }, 'key');
const NO_RIGHTS = resolveRights({ tools: [] }, 'key');

function refusal(reason: string): ForbiddenException {
  return new ForbiddenException(
    `This sign-in link ${reason}. Run "mcp-box console" for a new one, or sign in with the admin key.`,
  );
}

/** Whoever made a link. For a console session, `person` is whoever signed in to that. */
interface Maker {
  readonly caller: Caller;
  readonly person: NonNullable<KeyResponse['opened_by']>;
  /** What its session stores. One that a key opened follows that key, and keeps only its scope from here. */
  readonly rights: Partial<KeyOptions>;
}

/** Exchanges one-time links for keys that end with the link's maker, so a browser keeps no lasting key. */
@Injectable()
export class SignInService {
  constructor(
    private readonly adminKey: AdminKey,
    private readonly keys: KeysService,
    private readonly cache: RightsCache,
    private readonly store: Store,
    private readonly state: ServerStateRepository,
  ) {}

  /** The token is in the fragment, which a browser sends to no server or proxy. */
  newLink({ id, name, expiresAt, generation, claims, roles }: Caller): { path: string } {
    const ofToken = claims && {
      name,
      expiresAt,
      roles,
      needsRole: !may(claims, 'admin'),
      approves: may(claims, 'approve'),
    };
    const link = {
      expiresAt: Date.now() + LINK_MINUTES * MINUTE_MS,
      madeBy: id,
      holder: ofToken ?? (generation ? { generation } : undefined),
    };
    return { path: `/#link=${newToken(link, this.adminKey.value)}` };
  }

  async redeem(token: string): Promise<NewKeyResponse> {
    const link = linkIn(token, this.adminKey.value);
    if (!link) throw refusal('is incomplete, or belongs to another server');
    if (link.expiresAt <= Date.now()) throw refusal(`is more than ${LINK_MINUTES} minutes old`);
    const maker = await this.makerOf(link);
    const now = Date.now();
    const endsAt = Math.min(now + SESSION_MS, maker?.caller.expiresAt ?? Infinity);
    if (!maker || endsAt <= now) throw refusal('was made with a key that is no longer valid');
    const { caller, person } = maker;
    await this.spend(link);
    await this.removeOldSessions(maker);
    const expires_at = new Date(endsAt).toISOString();
    const options = resolveKeyOptions({ name: KEY_NAME, scopes: ['admin'], expires_at }, now);
    const session = { ...options, ...maker.rights, opened_by: person };
    return this.keys.openSession({ ...session, opened_with: link.holder?.generation }, caller);
  }

  async signOut(caller: Caller): Promise<void> {
    if (caller.openedBy === undefined) throw new NotFoundError('This key is no console session.');
    await this.keys.revoke(caller.id, caller);
  }

  /** Undefined where it is no longer an admin or an approver. */
  private async makerOf({ madeBy: id, holder }: Link): Promise<Maker | undefined> {
    if (!id.startsWith(KEY_ID_PREFIX)) {
      const { name, expiresAt, roles = [], needsRole, approves } = holder ?? {};
      const lesser = approves ? APPROVER_RIGHTS : NO_RIGHTS;
      const rights = { ...(needsRole ? lesser : ADMIN_RIGHTS), roles: [...roles] };
      const caller = { id, name, expiresAt, ...rightsOf(rights, this.cache.roles) };
      return may(caller, 'approve') ? { caller, person: { id, name }, rights } : undefined;
    }
    const { key, caller } = (await this.keys.holders()).get(id) ?? {};
    if (!key || !caller || !may(caller, 'approve')) return undefined;
    if (secretEndsAt(key, holder?.generation) <= Date.now()) return undefined;
    const scoped = may(caller, 'admin') ? ADMIN_RIGHTS : APPROVER_RIGHTS;
    const rights = { ...scoped, rate_limit: caller.callsPerMinute ?? null };
    return { caller, person: key.opened_by ?? { id, name: key.name }, rights };
  }

  private async spend({ id, expiresAt }: Link): Promise<void> {
    await this.store.transaction(async (tx) => {
      const spent = (await this.state.find('spent-console-links', tx)) ?? {};
      if (Object.hasOwn(spent, id)) throw refusal('has been used');
      const recent = Object.entries(spent).filter(([, end]) => end + CLOCK_SKEW_MS > Date.now());
      this.state.save('spent-console-links', Object.fromEntries([...recent, [id, expiresAt]]), tx);
    });
  }

  private async removeOldSessions({ caller, person }: Maker): Promise<void> {
    const keys = await this.keys.list();
    const surplus = keys
      .filter(({ opened_by }) => !may(caller, 'admin') && opened_by?.id === person.id)
      .sort((a, b) => b.created_at.localeCompare(a.created_at))
      .slice(MAX_APPROVER_SESSIONS - 1);
    for (const key of keys) {
      const { id, name, expires_at } = key;
      const hasExpired = expires_at !== null && Date.parse(expires_at) <= Date.now();
      if (name !== KEY_NAME || !(hasExpired || surplus.includes(key))) continue;
      await this.keys.revoke(id, caller).catch((error: unknown) => {
        // Another sign-in was quicker.
        if (!(error instanceof NotFoundError)) throw error;
      });
    }
  }
}
