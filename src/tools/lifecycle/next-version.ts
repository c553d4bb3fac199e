import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { ADMIN, type Caller, may } from '../../access/caller';
import { actorId } from '../../common/caller-ids';
import { ConflictError, NotAllowedError, NotFoundError } from '../../common/refusals';
import {
  authorOf,
  type StoredSource,
  type StoredUpload,
  type UploadMetadata,
} from '../../storage/uploads/stored-upload';
import type { Version } from '../../storage/uploads/uploads.repository';
import type { PolicyDto } from '../policy/policy.dto';
import { alreadyExists, NameTakenError } from '../publishing/name-conflict';
import { ENABLED, type Upload, withCheckedPolicy } from '../upload';
import {
  assertMayChange,
  assertMayDeploy,
  assertUnchanged,
  deploys,
  edits,
  mayChangeCode,
} from './rights';

export interface Submission {
  readonly name: string;
  readonly code: string;
  /** Absent from a Python file. With it, `code` is its placeholder. */
  readonly source?: StoredSource;
  /** Absent to keep the prefix that the upload has, and empty for none. */
  readonly prefix?: string;
  /** Takes the newest packages, or what a remote server declares now. */
  readonly upgrade?: boolean;
  /** Absent to keep the policy that the upload has, or had when it was removed. */
  readonly policy?: PolicyDto;
  /** Whether an upload of that name may be replaced. */
  readonly replace: boolean;
  readonly ifMatch?: string;
  /** It is part of an apply. */
  readonly applied?: boolean;
  /** It inherits nothing from a removed upload of the same name. */
  readonly fresh?: boolean;
}

/** What a submission or a rollback would change. */
export interface VersionChange {
  /** Absent where the name is free. */
  readonly previous?: Upload;
  readonly next: Upload;
  readonly upgrade?: boolean;
}

export function nextMetadata(
  caller: Caller,
  { id, version, policy, disabled, disabled_by, applied }: UploadMetadata<PolicyDto>,
  { source, prefix }: Pick<UploadMetadata, 'source' | 'prefix'>,
): UploadMetadata<PolicyDto> {
  const saved = { saved_at: new Date().toISOString(), saved_by: actorId(caller) };
  const kept = {
    disabled,
    disabled_by,
    policy,
    applied,
    own_declaration: (policy ?? source) && true,
  };
  return { id, version: version + 1, ...saved, ...kept, source, prefix };
}

/** Throws if the submission is refused. `found` is the existing upload with that name. */
export function assertMaySubmit(
  caller: Caller,
  { name, policy, replace, ifMatch }: Submission,
  found: Upload | undefined,
): void {
  if (!may(caller, 'author')) assertMayDeploy(caller, name);
  if (policy && !deploys(caller, name))
    throw new NotAllowedError('Only an admin may give an upload a policy.');
  if (found && !(replace && edits(caller, found))) {
    throw new NameTakenError(alreadyExists(name));
  }
  if (found && !deploys(caller, name)) assertMayChange(caller, found);
  assertUnchanged(found, ifMatch);
  if (!policy || !may(caller, 'admin')) assertUndamaged(found);
}

/**
 * Ownership passes to whoever replaces the upload. Otherwise an author who claimed a name first
 * would own what the admin later stores under it.
 */
export function nextOwner(
  caller: Caller,
  name: string,
  previous: Upload | undefined,
): string | undefined {
  const owner = deploys(caller, name) ? ADMIN.id : caller.id;
  return previous && authorOf(previous) === owner ? previous.owner : owner;
}

/** Saving a damaged upload would drop its unreadable policy for good. */
export function assertUndamaged(upload: Upload | undefined): void {
  if (upload?.damage)
    throw new ConflictError(`Set the policy of "${upload.name}" first. ${upload.damage}`);
}

/** A new upload inherits from the removed upload of the same name and owner, if there is one. */
export function inheritedMetadata(
  caller: Caller,
  stored?: StoredUpload,
): UploadMetadata<PolicyDto> {
  const removed = stored && withCheckedPolicy(stored);
  if (removed && mayChangeCode(caller, removed)) return { ...removed.metadata, ...ENABLED };
  return { id: randomBytes(16).toString('hex'), version: 0 };
}

type Contents = Pick<Version, 'code' | 'declaration' | 'source' | 'prefix'>;

function contentsOf({ code, declaration, metadata: { source, prefix } }: Upload): Contents {
  return { code, declaration, source, prefix };
}

/**
 * Versions are equal if their source, prefix and known package versions are. With no packages, as
 * for a remote server, their declarations are compared.
 */
function isSameVersion(one: Contents, other: Contents): boolean {
  if (one.code !== other.code || one.prefix !== other.prefix) return false;
  if (!one.declaration || !other.declaration) return true;
  if (one.source && one.declaration.pins.length === 0) {
    return JSON.stringify(one.declaration) === JSON.stringify(other.declaration);
  }
  return isDeepStrictEqual(one.declaration.pins, other.declaration.pins);
}

/**
 * A submission that repeats the current version keeps its number. If nothing else differs, it keeps
 * the same metadata too. A rollback is always a new version.
 */
export function withoutRepeat<Next extends Upload>(previous: Upload | undefined, next: Next): Next {
  const isRollback = next.metadata.restored_from !== undefined;
  if (!previous || isRollback || !isSameVersion(contentsOf(previous), contentsOf(next)))
    return next;
  if (!previous.damage && isDeepStrictEqual(asStored(previous), asStored(next))) {
    return { ...next, metadata: previous.metadata };
  }
  // The new `saved_at` also tells other replicas to read the declaration again.
  const { version, restored_from } = previous.metadata;
  return { ...next, metadata: { ...next.metadata, version, restored_from } };
}

/** Without the members that are undefined, which a store does not keep. */
function asStored({ owner, metadata: { policy }, declaration }: Upload): unknown {
  return JSON.parse(JSON.stringify({ owner, policy, declaration }));
}

/**
 * With no number, the latest earlier version that differs from the current one. Repeated rollbacks
 * go further back.
 */
export function rollbackTarget(versions: readonly Version[], wanted?: number): Version {
  const current = versions.at(-1);
  const origin = current?.restored_from ?? current?.version ?? 0;
  const target = versions.findLast((each) =>
    wanted === undefined
      ? each.version < origin && !(current && isSameVersion(each, current))
      : each.version === wanted,
  );
  if (target) return target;
  if (wanted === undefined) throw new ConflictError('There is no earlier version to go back to.');
  throw new NotFoundError(
    `There is no version ${wanted}. Available versions: ${versions.map(({ version }) => version).join(', ')}.`,
  );
}
