import { ADMIN_ID } from '../common/caller-ids';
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
  /** The names of its roles. A nested call has none: its rights are its runbook's grants. */
  readonly roles?: readonly string[];
  readonly scopes: readonly Scope[];
  /** Absent where the scopes alone decide. */
  readonly permissions?: readonly Permissions[];
  readonly callsPerMinute?: number;
  /** In milliseconds since 1970. */
  readonly expiresAt?: number;
  readonly filter?: CatalogueFilter;
  /** What its links to files begin with. Absent where it did not come by HTTP. */
  readonly filesUrl?: string;
}

/** Whoever holds the admin key, or started the Box over stdio. */
export const ADMIN: Caller = { id: ADMIN_ID, scopes: ['admin'] };

export function may({ scopes }: Caller, scope: Scope): boolean {
  return (
    scopes.includes(scope) ||
    scopes.includes('admin') ||
    (scope === 'hosts:read' && scopes.includes('hosts:run'))
  );
}
