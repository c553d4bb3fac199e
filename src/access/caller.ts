import { isDeepStrictEqual } from 'node:util';
import { actorId, ADMIN_ID } from '../common/caller-ids';
import type { Scope } from '../common/scopes';
import type { Rights } from '../storage/records/roles.repository';
import type { Permissions } from './permissions';

/** What a client chose to see, of all that it may. */
export interface CatalogueFilter {
  /** Lists only `search_tools` and `call_tool`. */
  readonly compact?: boolean;
  readonly toolsets?: readonly string[];
}

/** One role, a key's own fields, or one grant of a runbook. Nothing in it combines with another. */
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
  /** Owns uploads, sessions, jobs and workers. */
  readonly id: string;
  /** A key's name, for people. */
  readonly name?: string;
  /** For a console session, the id of the key or token that signed in. */
  readonly openedBy?: string;
  /** The names of its roles. A nested call has none: its rights are its runbook's grants. */
  readonly roles?: readonly string[];
  /** Those of all its grants. Where patterns matter, see `grantsWith`. */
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
  /** What its links to files begin with. Absent where it did not come by HTTP. */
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

/** The names of roles count, as approval rules go by them. */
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
