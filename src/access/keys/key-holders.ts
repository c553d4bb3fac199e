import { KEY_ID_PREFIX } from '../../common/caller-ids';
import type { StoredKey } from '../../storage/records/keys.repository';
import { type Caller, may } from '../caller';
import { rightsOf, type Roles } from '../rights';

/** An approver's console session reaches no tool, whatever else the approver may do. */
const ONLY_APPROVE = { scopes: ['call', 'approve'], permissions: [] } as const;

/** A stored key, and the caller that its current secret authenticates. */
export interface KeyHolder {
  readonly key: StoredKey;
  readonly caller: Caller;
}

/** When one of a key's secrets stops working, ignoring the key's own expiry. 0 if it has no overlap. */
export function secretEndsAt({ generation = 0, overlap_ends_at }: StoredKey, used = 0): number {
  if (used === generation) return Infinity;
  return used === generation - 1 ? Date.parse(overlap_ends_at ?? '') || 0 : 0;
}

/** By id. Leaves out each console session whose key, secret or scope is gone, and the sessions that it opened. */
export function holdersOf(keys: readonly StoredKey[], roles: Roles): Map<string, KeyHolder> {
  const holders = new Map<string, KeyHolder>();
  for (let before = -1; holders.size > before;) {
    before = holders.size;
    for (const key of keys) {
      const caller = holders.has(key.id) ? undefined : callerOf(key, roles, holders);
      if (caller) holders.set(key.id, { key, caller });
    }
  }
  return holders;
}

function callerOf(
  key: StoredKey,
  roles: Roles,
  holders: ReadonlyMap<string, KeyHolder>,
): Caller | undefined {
  const { id, name, expires_at, generation, opened_by, created_by } = key;
  const expiresAt = expires_at === null ? undefined : Date.parse(expires_at) || 0;
  const own: Caller = { id, name, expiresAt, generation, ...rightsOf(key, roles) };
  if (!opened_by) return own;

  const named = (person = opened_by.id): Partial<Caller> => ({
    name: `${person} (${name})`,
    openedBy: opened_by.id,
  });
  if (!created_by.startsWith(KEY_ID_PREFIX)) {
    if (!may(own, 'approve')) return undefined;
    return { ...own, ...named(opened_by.name), ...(!may(own, 'admin') && ONLY_APPROVE) };
  }
  const maker = holders.get(created_by);
  const isAdmin = may(key, 'admin');
  if (!maker || !may(maker.caller, isAdmin ? 'admin' : 'approve')) return undefined;
  const secretEnd = secretEndsAt(maker.key, key.opened_with);
  if (secretEnd === 0) return undefined;
  const ends = [expiresAt, maker.caller.expiresAt, secretEnd];
  return {
    ...maker.caller,
    ...(!isAdmin && ONLY_APPROVE),
    ...named(holders.get(opened_by.id)?.key.name ?? opened_by.name),
    id,
    generation,
    expiresAt: Math.min(...ends.map((end) => end ?? Infinity)),
  };
}
