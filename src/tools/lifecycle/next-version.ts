import { randomBytes } from 'node:crypto';
import { type Caller, may } from '../../access/caller';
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
  const saved = { saved_at: new Date().toISOString(), saved_by: caller.id };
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

/** With no number, the version before the current one. Rolling back again goes further back. */
export function rollbackTarget(versions: readonly Version[], wanted?: number): Version {
  const current = versions.at(-1);
  const origin = current?.restored_from ?? current?.version ?? 0;
  const target = versions.findLast(({ version }) =>
    wanted === undefined ? version < origin : version === wanted,
  );
  if (target) return target;
  if (wanted === undefined) throw new ConflictError('There is no earlier version to go back to.');
  throw new NotFoundError(
    `There is no version ${wanted}. Kept: ${versions.map(({ version }) => version).join(', ')}.`,
  );
}
