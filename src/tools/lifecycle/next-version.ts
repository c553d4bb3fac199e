import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { actorId, type Caller, may } from '../../access/caller';
import { ConflictError, NotAllowedError, NotFoundError } from '../../common/refusals';
import { findUpload } from '../../storage/entries';
import type { RecordReader, StoreContents } from '../../storage/store';
import { nameConflict, NameTakenError } from '../name-conflict';
import { withoutDefaults } from '../policy/policy-forms';
import type { PolicyDto } from '../policy/policy.dto';
import { removedNamesake, type Version } from './history';
import { authorOf, ENABLED, type Profile, type Upload, withProfile } from './profile';
import { ownerIdOf, assertMayChange, assertUnchanged, manages, mayChangeCode } from './rights';

export interface Submission {
  readonly name: string;
  readonly code: string;
  /** Absent to keep the policy that the upload has, or had when it was removed. */
  readonly policy?: PolicyDto;
  /** Whether an upload of that name may be replaced. */
  readonly replace: boolean;
  readonly ifMatch?: string;
}

export interface Succession {
  /** Absent where the name is free. */
  readonly previous?: Upload;
  readonly next: Upload;
}

export function nextProfile(
  caller: Caller,
  { id, version, policy, disabled, disabled_by }: Profile,
): Profile {
  const saved = { saved_at: new Date().toISOString(), saved_by: actorId(caller) };
  return {
    id,
    version: version + 1,
    ...saved,
    disabled,
    disabled_by,
    policy,
    own_declaration: policy && true,
  };
}

/** What the store would hold after a submission, less its declaration. Throws where it is refused. */
export async function successionOf(
  caller: Caller,
  { name, code, policy, replace, ifMatch }: Submission,
  current: StoreContents,
  reader: RecordReader,
): Promise<Succession> {
  if (policy && !may(caller, 'admin'))
    throw new NotAllowedError('Only an admin may give an upload a policy.');
  const found = findUpload(current, name);
  if (found && !(replace && manages(caller, found))) {
    throw new NameTakenError(nameConflict({ name }, [found]));
  }
  const previous = found && withProfile(found);
  if (previous) assertMayChange(caller, previous);
  assertUnchanged(previous, ifMatch);
  if (!policy) assertSound(previous);

  // Otherwise an author who claims a name first would own what the admin later puts there.
  const owner =
    previous && authorOf(previous) === ownerIdOf(caller) ? previous.owner : ownerIdOf(caller);
  const base = previous?.profile ?? (await inheritedProfile(caller, { name, code, owner }, reader));
  const profile = nextProfile(caller, {
    ...base,
    ...(policy && { policy: withoutDefaults(policy) }),
  });
  return { previous, next: { name, code, owner, profile } };
}

/** Saving such an upload as it is read would lose the policy that somebody meant it to have. */
export function assertSound(upload: Upload | undefined): void {
  if (upload?.damage)
    throw new ConflictError(`Set the policy of "${upload.name}" first. ${upload.damage}`);
}

async function inheritedProfile(
  caller: Caller,
  upload: { name: string; code: string; owner?: string },
  reader: RecordReader,
): Promise<Profile> {
  const removed = await removedNamesake(reader, upload);
  if (removed && mayChangeCode(caller, removed)) return { ...removed.profile, ...ENABLED };
  return { id: randomBytes(16).toString('hex'), version: 0 };
}

type Source = Pick<Version, 'code' | 'declaration'>;

/** A version is its code and its exact packages, where those are known. */
function isSameVersion(one: Source, other: Source): boolean {
  if (one.code !== other.code) return false;
  if (!one.declaration || !other.declaration) return true;
  return isDeepStrictEqual(one.declaration.pins, other.declaration.pins);
}

/**
 * A submission that repeats the current version keeps its number, and where nothing else differs
 * either, its very profile. A rollback is always a new version.
 */
export function withoutRepeat<Next extends Upload>(previous: Upload | undefined, next: Next): Next {
  const isRollback = next.profile.restored_from !== undefined;
  if (!previous || isRollback || !isSameVersion(previous, next)) return next;
  if (!previous.damage && isDeepStrictEqual(asStored(previous), asStored(next))) {
    return { ...next, profile: previous.profile };
  }
  // The new `saved_at` also tells other replicas to read the declaration again.
  const { version, restored_from } = previous.profile;
  return { ...next, profile: { ...next.profile, version, restored_from } };
}

/** Without the members that are undefined, which a store does not keep. */
function asStored({ owner, profile: { policy }, declaration }: Upload): unknown {
  return JSON.parse(JSON.stringify({ owner, policy, declaration }));
}

/** With no number, the last version that differs from the current one. Again goes further back. */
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
    `There is no version ${wanted}. Kept: ${versions.map(({ version }) => version).join(', ')}.`,
  );
}
