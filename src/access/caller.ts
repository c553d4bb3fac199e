import type { Scope } from '../common/scopes';
import type { Permissions } from './permissions';

/** What a client chose to see, of all that it may. */
export interface CatalogueFilter {
  /** Lists only `search_tools` and `call_tool`. */
  readonly compact?: boolean;
  readonly toolsets?: readonly string[];
}

export interface Caller {
  /** Owns uploads, sessions, jobs and workers. */
  readonly id: string;
  /** A key's name, for people. */
  readonly name?: string;
  /** For a console session, the id of the key or token that signed in. */
  readonly openedBy?: string;
  readonly scopes: readonly Scope[];
  /** Absent where the scopes alone decide. */
  readonly permissions?: readonly Permissions[];
  readonly callsPerMinute?: number;
  /** In milliseconds since 1970. */
  readonly expiresAt?: number;
  readonly filter?: CatalogueFilter;
}

/** Whoever holds the admin key, or started the Box over stdio. */
export const ADMIN: Caller = { id: 'admin', scopes: ['admin'] };

/** All who call without a key. */
export const ANONYMOUS_ID = 'anonymous';
export const KEY_ID_PREFIX = 'key_';
export const TOKEN_ID_PREFIX = 'oauth:';

/** The id that logs and versions name: a console session acts for whoever signed in. */
export function actorId({ id, openedBy }: Caller): string {
  return openedBy ?? id;
}

export function may({ scopes }: Caller, scope: Scope): boolean {
  return (
    scopes.includes(scope) ||
    scopes.includes('admin') ||
    (scope === 'hosts:read' && scopes.includes('hosts:run'))
  );
}

/** Any other owner of an upload was written into the store by hand, by someone as good as the admin. */
export function isIssuedId(id: string): boolean {
  return id === ANONYMOUS_ID || id.startsWith(KEY_ID_PREFIX) || id.startsWith(TOKEN_ID_PREFIX);
}
