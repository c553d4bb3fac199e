export const ADMIN_ID = 'admin';
/** All who call without a key. */
export const ANONYMOUS_ID = 'anonymous';
export const KEY_ID_PREFIX = 'key_';
export const TOKEN_ID_PREFIX = 'oauth:';

/** Any other owner was written into the store by hand, which takes an admin's access. */
export function isIssuedId(id: string): boolean {
  return id === ANONYMOUS_ID || id.startsWith(KEY_ID_PREFIX) || id.startsWith(TOKEN_ID_PREFIX);
}

/** The id that logs and versions name: a console session acts for whoever signed in. */
export function actorId({ id, openedBy }: { id: string; openedBy?: string }): string {
  return openedBy ?? id;
}

/** Separates a caller's id from the id of the upload that makes a nested call for it. */
export const NESTED_ID_MARK = '>upload_';

/** Whoever made the outermost call. The server's capacity is shared out by this id. */
export function rootCallerId(caller: { id: string; openedBy?: string }): string {
  const id = actorId(caller);
  const mark = id.indexOf(NESTED_ID_MARK);
  return mark < 0 ? id : id.slice(0, mark);
}
