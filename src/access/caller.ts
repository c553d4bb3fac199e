/** `call`: use uploaded tools. `author`: add and remove uploads. `admin`: everything. */
export type Scope = 'call' | 'author' | 'admin';

export interface Caller {
  readonly id: string;
  readonly scopes: readonly Scope[];
}

/** Whoever holds the admin key, or started the Box over stdio. */
export const ADMIN: Caller = { id: 'admin', scopes: ['admin'] };

export function may(caller: Caller, scope: Scope): boolean {
  return caller.scopes.includes('admin') || caller.scopes.includes(scope);
}
