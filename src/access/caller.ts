import { isDeepStrictEqual } from 'node:util';
import { actorId, ADMIN_ID } from '../common/caller-ids';
import type { Scope } from '../common/scopes';
import type { Rights } from '../storage/records/roles.repository';
import type { Permissions } from './permissions';

/** How a client chose to narrow its tool list. */
export interface CatalogueFilter {
  /** Lists only `search_tools` and `call_tool`. */
  readonly compact?: boolean;
  readonly toolsets?: readonly string[];
}

/** One role, a key's own fields, or one grant of a runbook. Grants never combine with each other. */
export interface Grant extends Permissions {
  /** Absent where all of the caller's scopes count. */
  readonly scopes?: readonly Scope[];
}

/** What a key or a token has been given: rights of its own, and the names of roles. */
export interface Assignment extends Rights {
  readonly roles: readonly string[];
}

/** What a tool learns from `box.caller`. */
export interface Identity {
  readonly id: string;
  readonly name: string;
  readonly roles: readonly string[];
}

/** It is plain JSON, so it can be stored. `AccessService.current` brings it up to date. */
export interface Caller {
  /** The owner of uploads, sessions, jobs and workers. */
  readonly id: string;
  /** A key's display name. */
  readonly name?: string;
  /** For a console session, the id of the key or token that signed in. */
  readonly openedBy?: string;
  /** The names of its roles. A nested call has none: its rights are its runbook's grants. */
  readonly roles?: readonly string[];
  /** The scopes of all its grants together. To check patterns too, use `grantsWith`. */
  readonly scopes: readonly Scope[];
  /** Absent where the scopes alone decide. */
  readonly permissions?: readonly Grant[];
  readonly callsPerMinute?: number;
  /** In milliseconds since 1970. */
  readonly expiresAt?: number;
  /** For a key, which of its secrets was presented: 0 until it is first rotated. */
  readonly generation?: number;
  /** For a token, what its claims give it. */
  readonly claims?: Assignment;
  /** For a nested call, whoever made the outermost one. */
  readonly onBehalfOf?: Identity;
  readonly filter?: CatalogueFilter;
  /** The base URL of its file links. Absent if it did not connect over HTTP. */
  readonly filesUrl?: string;
}

/** Whoever holds the admin key, or started the Box over stdio. */
export const ADMIN: Caller = { id: ADMIN_ID, scopes: ['admin'] };

export function may({ scopes }: Pick<Caller, 'scopes'>, scope: Scope): boolean {
  return (
    scopes.includes(scope) ||
    scopes.includes('admin') ||
    (scope === 'hosts:read' && scopes.includes('hosts:run'))
  );
}

/** The grants whose patterns count for something that needs this scope. */
export function grantsWith(caller: Caller, scope: Scope): Grant[] {
  const { permissions = [] } = caller;
  return permissions.filter(({ scopes = caller.scopes }) => may({ scopes }, scope));
}

/** Role names are included, since approval rules match on them. */
export function haveSameRights(one: Caller, other: Caller): boolean {
  const rightsOf = ({ scopes, permissions, roles }: Caller): unknown => [
    scopes,
    permissions,
    roles,
  ];
  return one.scopes === other.scopes || isDeepStrictEqual(rightsOf(one), rightsOf(other));
}

export function identityOf(
  caller: Pick<Caller, 'id' | 'name' | 'openedBy' | 'roles' | 'onBehalfOf'>,
): Identity {
  const { onBehalfOf, name, roles = [] } = caller;
  const id = actorId(caller);
  return onBehalfOf ?? { id, name: name ?? id, roles };
}
