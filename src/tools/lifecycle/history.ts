import { z } from 'zod';
import { DAY_MS } from '../../common/durations';
import type { Declaration, RecordChange, RecordReader, StoredUpload } from '../../storage/store';
import { pairId, type Profile, type Upload, withProfile } from './profile';

const KEPT_VERSIONS = 20;
const KEPT_AFTER_REMOVAL_MS = 7 * DAY_MS;

export interface Version extends Pick<
  Profile,
  'version' | 'saved_at' | 'saved_by' | 'restored_from'
> {
  readonly code: string;
  readonly declaration?: Declaration;
}

/** The record that holds an upload's earlier versions, and after its removal all of it. */
export interface Archive {
  readonly name: string;
  /** As it was when the last of `versions` was current. */
  readonly profile: Profile;
  /** Oldest first. */
  readonly versions: readonly Version[];
  /** Means nothing while the store has an upload with the profile's id. */
  readonly removed_at?: string;
}

const archiveSchema = z.looseObject({
  profile: z.looseObject({ id: z.string(), version: z.int() }),
  versions: z.array(z.looseObject({ version: z.int(), code: z.string() })),
  removed_at: z.string().optional(),
});

export async function readArchive(reader: RecordReader, id: string): Promise<Archive | undefined> {
  const record = await reader.record('archives', id);
  return archiveSchema.safeParse(record).success ? (record as Archive) : undefined;
}

/** Oldest first, and the current one last. */
export async function versionsOf(reader: RecordReader, upload: Upload): Promise<Version[]> {
  const { code, declaration, profile } = upload;
  const { version, saved_at, saved_by, restored_from } = profile;
  const archive = await readArchive(reader, pairId(upload));
  const earlier = archive?.profile.id === profile.id ? archive.versions : [];
  const current = { version, saved_at, saved_by, restored_from, code, declaration };
  // A change that was cut off may have archived the current version already.
  return [...earlier.filter((each) => each.version < version).slice(-KEPT_VERSIONS), current];
}

/** The record to write as the upload's current version is replaced or removed. It loses nothing. */
export async function archiving(
  reader: RecordReader,
  upload: Upload,
  removedAt?: Date,
): Promise<RecordChange> {
  const { name, profile } = upload;
  const versions = await versionsOf(reader, upload);
  const removed_at = removedAt?.toISOString();
  return {
    kind: 'archives',
    id: pairId(upload),
    value: { name, profile, versions, removed_at },
  };
}

/** The records to write as `next` takes the place of `previous`. The history follows a new owner. */
export async function succeeding(
  reader: RecordReader,
  previous: Upload,
  next: Upload,
): Promise<RecordChange[]> {
  const archive = await archiving(reader, previous);
  const id = pairId(next);
  return id === archive.id ? [archive] : [{ ...archive, id }, await discarding(reader, previous)];
}

/**
 * Marks the history as expired, which counts only once the upload is gone. Deleting it would leave
 * the upload without it, where the file store's change is cut off.
 */
export function discarding(reader: RecordReader, upload: Upload): Promise<RecordChange> {
  return archiving(reader, upload, new Date(0));
}

export function hasExpired({ removed_at }: Archive): boolean {
  return removed_at !== undefined && Date.now() - Date.parse(removed_at) > KEPT_AFTER_REMOVAL_MS;
}

/** The upload that this owner removed under this name in the last seven days. */
export async function removedNamesake(
  reader: RecordReader,
  upload: StoredUpload,
): Promise<Upload | undefined> {
  const archive = await readArchive(reader, pairId(upload));
  if (archive?.removed_at === undefined || hasExpired(archive)) return undefined;
  return withProfile({ ...upload, profile: archive.profile });
}
