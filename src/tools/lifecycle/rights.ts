import { ADMIN, type Caller, grantsWith, may } from '../../access/caller';
import { permits } from '../../access/permissions';
import { ANONYMOUS_ID } from '../../common/caller-ids';
import { NotAllowedError, NotFoundError, StaleError } from '../../common/refusals';
import { authorOf, type StoredUpload } from '../../storage/uploads/stored-upload';
import { etagOf, type Upload, withCheckedPolicy } from '../upload';

/**
 * Uploads from any admin key belong to `admin`, so that keys and grants reach them. The version
 * records who saved it.
 */
export function ownerIdOf(caller: Caller): string {
  return may(caller, 'admin') ? ADMIN.id : caller.id;
}

export function manages(caller: Caller, upload: StoredUpload): boolean {
  return may(caller, 'admin') || upload.owner === caller.id;
}

/** A deploy key's patterns name uploads as well as tools. */
export function deploys(caller: Caller, name: string): boolean {
  if (!caller.permissions) return may(caller, 'deploy');
  return permits(grantsWith(caller, 'deploy'), { name });
}

export function assertMayDeploy(caller: Caller, name: string): void {
  if (deploys(caller, name)) return;
  throw new NotAllowedError(
    `This key's patterns do not match the upload "${name}", so it may not deploy it.`,
  );
}

/**
 * Whether the caller may read the upload and save a new version. Deploy keys cannot edit authors'
 * uploads.
 */
export function edits(caller: Caller, upload: StoredUpload): boolean {
  return manages(caller, upload) || (deploys(caller, upload.name) && authorOf(upload) === ADMIN.id);
}

/** Scripts with no key have always been able to remove any Python file. */
export function mayRemove(caller: Caller, upload: StoredUpload): boolean {
  return manages(caller, upload) || (caller.id === ANONYMOUS_ID && !upload.metadata.source);
}

/** Another caller's upload is reported as not found. */
export function requireUpload(
  caller: Caller,
  name: string,
  upload: StoredUpload | undefined,
  allowed = manages,
): Upload {
  if (upload && allowed(caller, upload)) return withCheckedPolicy(upload);
  throw new NotFoundError(`There is no upload named "${name}".`);
}

/**
 * Only an admin may change an upload that has a policy, since new code would inherit its secrets
 * and grants, or one that an admin has disabled.
 */
export function mayChangeCode(caller: Caller, { metadata, damage }: Upload): boolean {
  return (
    may(caller, 'admin') ||
    (metadata.policy === undefined && !damage && metadata.disabled_by !== ADMIN.id)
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
  if (!upload) throw new StaleError('The upload has been removed since it was read.');
  // A proxy that compresses marks the tag as weak, and people leave out its quotes.
  const tags = ifMatch.split(',').map((tag) => `"${tag.trim().replace(/^(W\/)?"|"$/g, '')}"`);
  if (tags.includes('"*"') || tags.includes(etagOf(upload))) return;
  throw new StaleError(
    `The upload "${upload.name}" has changed since it was read: it is at version ${upload.metadata.version}. Read it again.`,
  );
}
