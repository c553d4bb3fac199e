export const ADMIN_ID = 'admin';
/** All who call without a key. */
export const ANONYMOUS_ID = 'anonymous';
export const KEY_ID_PREFIX = 'key_';
export const TOKEN_ID_PREFIX = 'oauth:';

/** Any other owner of an upload was written into the store by hand, by someone as good as the admin. */
export function isIssuedId(id: string): boolean {
  return id === ANONYMOUS_ID || id.startsWith(KEY_ID_PREFIX) || id.startsWith(TOKEN_ID_PREFIX);
}

/** The id that logs and versions name: a console session acts for whoever signed in. */
export function actorId({ id, openedBy }: { id: string; openedBy?: string }): string {
  return openedBy ?? id;
}
