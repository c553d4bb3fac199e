import { ADMIN_ID, ANONYMOUS_ID, KEY_ID_PREFIX, TOKEN_ID_PREFIX } from '../../../common/caller-ids';

/** A caller in a log or a list. With no name, its id still tells it from others. */
export function callerName(id: string, name?: string): string {
  return name ?? (id === ANONYMOUS_ID ? 'anonymous (no key)' : id);
}

/** Who owns an upload or a job, in words. `name` is that of the key, if the server still has it. */
export function ownerName(id: string | null, name: string | undefined): string {
  if (name !== undefined) return name;
  if (id === ANONYMOUS_ID) return 'a caller with no key';
  if (id?.startsWith(KEY_ID_PREFIX)) return 'a revoked key';
  return id?.startsWith(TOKEN_ID_PREFIX) ? id.slice(TOKEN_ID_PREFIX.length) : (id ?? ADMIN_ID);
}
