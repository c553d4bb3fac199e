import { useQuery, type UseQueryResult } from '@tanstack/preact-query';
import type { KeyResponse } from '../../../access/keys/key.dto';
import type { RoleResponse } from '../../../access/roles/role.dto';
import { ANONYMOUS_ID } from '../../../common/caller-ids';
import { allItems } from '../../../common/rest-client';
import { api } from '../lib/api';
import { POLL_TIMEOUT_MS } from '../lib/queries';

function useAll<Item>(route: string): UseQueryResult<Item[]> {
  return useQuery({
    queryKey: [route, 'all'],
    queryFn: ({ signal }) =>
      allItems<Item>((query) => api('GET', route, { query, signal, timeoutMs: POLL_TIMEOUT_MS })),
  });
}

export function useKeys(): UseQueryResult<KeyResponse[]> {
  return useAll('keys');
}

export function useRoles(): UseQueryResult<RoleResponse[]> {
  return useAll('roles');
}

/** A console session is named after whoever signed in. */
export function keyName({ name, opened_by }: Pick<KeyResponse, 'name' | 'opened_by'>): string {
  return opened_by ? `${opened_by.name ?? opened_by.id} (${name})` : name;
}

export function callerName(id: string, name?: string): string {
  return name ?? (id === ANONYMOUS_ID ? 'anonymous (no key)' : id);
}

/** Turns a caller's id into its name. The id stands for a key that is gone, and for an OAuth user. */
export function useCallerNames(): (id: string) => string {
  const names = new Map(useKeys().data?.map((key) => [key.id, keyName(key)]));
  return (id) => callerName(id, names.get(id));
}
