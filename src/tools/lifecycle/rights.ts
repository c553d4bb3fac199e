import { ADMIN, ANONYMOUS_ID, type Caller, may } from '../../access/caller';
import { NotAllowedError, NotFoundError, StaleError } from '../../common/refusals';
import { findUpload } from '../../storage/entries';
import type { StoreContents, StoredUpload } from '../../storage/store';
import { etagOf, type Upload, withProfile } from './profile';

/** What any admin adds is the admin's, so that keys and grants reach it. Its version says who saved it. */
export function ownerIdOf(caller: Caller): string {
  return may(caller, 'admin') ? ADMIN.id : caller.id;
}

export function manages(caller: Caller, upload: StoredUpload): boolean {
  return may(caller, 'admin') || upload.owner === caller.id;
}

/** Scripts with no key have always been able to remove any upload. */
export function mayRemove(caller: Caller, upload: StoredUpload): boolean {
  return manages(caller, upload) || caller.id === ANONYMOUS_ID;
}

/** Another's upload is as good as unknown. */
export function uploadFor(
  caller: Caller,
  current: StoreContents,
  name: string,
  allowed = manages,
): Upload {
  const upload = findUpload(current, name);
  if (upload && allowed(caller, upload)) return withProfile(upload);
  throw new NotFoundError(`There is no upload named "${name}".`);
}

/** Other code under the same policy would inherit its secrets and grants. And what an admin has disabled stays so. */
export function mayChangeCode(caller: Caller, { profile, damage }: Upload): boolean {
  return (
    may(caller, 'admin') ||
    (profile.policy === undefined && !damage && profile.disabled_by !== ADMIN.id)
  );
}

export function assertMayChange(caller: Caller, upload: Upload): void {
  if (mayChangeCode(caller, upload)) return;
  throw new NotAllowedError(
    `The upload "${upload.name}" has a policy, or was disabled by an admin, so only an admin may change or remove it.`,
  );
}

/** `ifMatch` is the value of an `If-Match` header. */
export function assertUnchanged(upload: Upload | undefined, ifMatch: string | undefined): void {
  if (ifMatch === undefined) return;
  if (!upload) throw new StaleError('If-Match names an upload that is not there.');
  // A proxy that compresses marks the tag as weak, and people leave out its quotes.
  const tags = ifMatch.split(',').map((tag) => `"${tag.trim().replace(/^(W\/)?"|"$/g, '')}"`);
  if (tags.includes('"*"') || tags.includes(etagOf(upload))) return;
  throw new StaleError(
    `The upload "${upload.name}" has changed since it was read: it is at version ${upload.profile.version}. Read it again.`,
  );
}
