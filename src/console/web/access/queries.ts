import type { UseQueryResult } from '@tanstack/preact-query';
import type { KeyResponse } from '../../../access/keys/key.dto';
import type { RoleResponse } from '../../../access/roles/role.dto';
import { callerName } from '../lib/callers';
import { useAll } from '../lib/queries';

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

/** Turns a caller's id into its name. A revoked key and an OAuth user are shown by their ids. */
export function useCallerNames(): (id: string) => string {
  const names = new Map(useKeys().data?.map((key) => [key.id, keyName(key)]));
  return (id) => callerName(id, names.get(id));
}
