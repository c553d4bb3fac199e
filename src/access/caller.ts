import type { Reach } from './reach';

/**
 * `call`: use uploaded and documentation tools. `author`: add and remove uploads. `hosts:read`: see SSH hosts.
 * `hosts:run`: use a shell on them. `admin`: everything, editing hosts and their keys included.
 */
export type Scope = 'call' | 'author' | 'hosts:read' | 'hosts:run' | 'admin';

export interface Caller {
  readonly id: string;
  /** A key's name, for people. */
  readonly name?: string;
  readonly scopes: readonly Scope[];
  /** Absent where the scopes alone decide. */
  readonly reach?: readonly Reach[];
}

/** Whoever holds the admin key, or started the Box over stdio. */
export const ADMIN: Caller = { id: 'admin', scopes: ['admin'] };

/** All who call without a key. */
export const ANONYMOUS_ID = 'anonymous';

export function may(caller: Caller, scope: Scope): boolean {
  return caller.scopes.includes('admin') || caller.scopes.includes(scope);
}
