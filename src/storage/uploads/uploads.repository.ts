import { z } from 'zod';
import { DAY_MS } from '../../common/durations';
import { isObject } from '../../common/is-object';
import { secretNames } from '../../common/secret-names';
import { HISTORY_KIND } from '../records/record-kinds';
import type { RecordRepository, RecordsFactory } from '../records/record.repository';
import type { Transaction } from '../transaction';
import { type Entries, writeEntry } from './entries';
import {
  type Declaration,
  declarationKey,
  historyId,
  parseUpload,
  type StoredUpload,
  type UploadEntry,
  type UploadMetadata,
} from './stored-upload';

const KEPT_VERSIONS = 20;
const KEPT_AFTER_REMOVAL_MS = 7 * DAY_MS;
/**
 * A history is discarded by marking it as expired, which takes effect only once the upload is gone.
 * Deleting it could leave an upload without its history if the file store crashed in mid-change.
 */
const LONG_AGO = new Date(0);

type VersionField = 'version' | 'saved_at' | 'saved_by' | 'restored_from' | 'source' | 'prefix';

export interface Version extends Pick<UploadMetadata, VersionField> {
  readonly code: string;
  readonly declaration?: Declaration;
}

/** The record that holds an upload's earlier versions, and after its removal all of it. */
interface History {
  readonly name: string;
  /** The metadata, as it was when the last of `versions` was current. */
  readonly profile: UploadMetadata;
  /** Oldest first. */
  readonly versions: readonly Version[];
  /** Ignored while the store has an upload with the metadata's id. */
  readonly removed_at?: string;
}

const historyShape = z.looseObject({
  profile: z.looseObject({ id: z.string(), version: z.int() }),
  versions: z.array(z.looseObject({ version: z.int(), code: z.string() })),
  removed_at: z.string().optional(),
});

/** Returns the record itself, so that it is written back with its keys in their order. */
const historySchema = z.custom<History>((json) => historyShape.safeParse(json).success);

/** Uploads, with their declarations and earlier versions. */
export abstract class UploadsRepository {
  private readonly histories: RecordRepository<History>;

  constructor(records: RecordsFactory) {
    this.histories = records(HISTORY_KIND, historySchema);
  }

  /** In the order in which they were added. */
  async list(tx?: Transaction): Promise<StoredUpload[]> {
    return (await this.scan(tx)).uploads;
  }

  /** `list`, and a sentence for each entry that is kept but is no upload, such as one with no code. */
  async scan(tx?: Transaction): Promise<{ uploads: StoredUpload[]; problems: readonly string[] }> {
    const { uploads, problems } = await this.current(tx);
    return { uploads: uploads.map(parseUpload), problems };
  }

  async find(name: string, tx?: Transaction): Promise<StoredUpload | undefined> {
    const entry = (await this.current(tx)).uploads.find((each) => each.name === name);
    return entry && parseUpload(entry);
  }

  /** The names of the uploads whose policy names each secret. A damaged policy counts too. */
  async namesBySecret(tx?: Transaction): Promise<Map<string, string[]>> {
    const names = new Map<string, string[]>();
    for (const { name, metadata } of (await this.current(tx)).uploads) {
      const secrets = isObject(metadata) && isObject(metadata.policy) && metadata.policy.secrets;
      const items = [secrets].flat().filter((item) => typeof item === 'string');
      for (const secret of new Set(secretNames(items))) {
        names.set(secret, [...(names.get(secret) ?? []), name]);
      }
    }
    return names;
  }

  /** The hashes of the archives that any kept version names, of removed and damaged uploads too. */
  async archivesInUse(tx?: Transaction): Promise<Set<string>> {
    const holders = (await this.current(tx)).uploads.map(({ metadata }) => metadata);
    for (const { versions } of (await this.histories.all(tx)).values()) holders.push(...versions);
    const hashes = holders.map(
      (each) => isObject(each) && isObject(each.source) && each.source.archive,
    );
    return new Set(hashes.filter((hash) => typeof hash === 'string'));
  }

  /** Oldest first, and the current one last. */
  async versions(upload: StoredUpload, tx?: Transaction): Promise<Version[]> {
    const { code, declaration, metadata } = upload;
    const { version, saved_at, saved_by, restored_from, source, prefix } = metadata;
    const history = await this.histories.find(historyId(upload), tx);
    const earlier = history?.profile.id === metadata.id ? history.versions : [];
    const current = {
      version,
      saved_at,
      saved_by,
      restored_from,
      source,
      prefix,
      code,
      declaration,
    };
    // A change that was cut off may have put the current version in the history already.
    return [...earlier.filter((each) => each.version < version).slice(-KEPT_VERSIONS), current];
  }

  /**
   * This upload with the metadata of one of the same owner and name that was removed in the last
   * seven days.
   */
  async findRemoved(upload: UploadEntry, tx?: Transaction): Promise<StoredUpload | undefined> {
    const history = await this.histories.find(historyId(upload), tx);
    if (history?.removed_at === undefined || hasExpired(history)) return undefined;
    return parseUpload({ ...upload, metadata: history.profile });
  }

  /** Puts the upload in the place of the one with its name, or else last. The history is left alone. */
  save(upload: StoredUpload, tx: Transaction): void {
    const index = tx.current.indexes.get(upload.name);
    const old = index === undefined ? undefined : tx.current.entries[index];
    tx.entries.push({ index, entry: writeEntry(upload, old) });
    if (upload.declaration) tx.declarations.set(declarationKey(upload), upload.declaration);
  }

  /** Saves `next`, and keeps `previous` as an earlier version. The history follows a new owner. */
  async replace(previous: StoredUpload, next: StoredUpload, tx: Transaction): Promise<void> {
    const history = await this.historyOf(previous, tx);
    this.histories.save(historyId(next), history, tx);
    if (historyId(next) !== historyId(previous)) {
      this.histories.save(historyId(previous), removedAt(history, LONG_AGO), tx);
    }
    this.save(next, tx);
  }

  /** Its history is kept for seven days, unless it is purged. */
  async remove(upload: StoredUpload, tx: Transaction, { purge = false } = {}): Promise<void> {
    const history = removedAt(await this.historyOf(upload, tx), purge ? LONG_AGO : new Date());
    this.histories.save(historyId(upload), history, tx);
    tx.entries.push({ index: tx.current.indexes.get(upload.name) });
  }

  async deleteHistoryIfExpired(upload: StoredUpload, tx: Transaction): Promise<void> {
    const history = await this.histories.find(historyId(upload), tx);
    if (history && hasExpired(history)) this.histories.delete(historyId(upload), tx);
  }

  /** Whether `expireHistories` would change anything. It takes no lock. */
  async hasHistoriesToExpire(): Promise<boolean> {
    return (await this.historiesToExpire()).size > 0;
  }

  async expireHistories(tx: Transaction): Promise<void> {
    for (const [id, history] of await this.historiesToExpire(tx)) {
      if (hasExpired(history)) this.histories.delete(id, tx);
      // Its entry was deleted by hand, so the seven days start now.
      else this.histories.save(id, removedAt(history, new Date()), tx);
    }
  }

  /** Records what the import of an upload that had no declaration found, by its `declarationKey`. */
  abstract saveDeclaration(key: string, declaration: Declaration): Promise<void>;

  protected abstract readEntries(): Promise<Entries>;

  private async current(tx?: Transaction): Promise<Entries> {
    return tx?.current ?? this.readEntries();
  }

  private async historyOf(upload: StoredUpload, tx: Transaction): Promise<History> {
    const versions = await this.versions(upload, tx);
    return { name: upload.name, profile: upload.metadata, versions };
  }

  /** The histories without an upload that have expired or have no removal time. */
  private async historiesToExpire(tx?: Transaction): Promise<Map<string, History>> {
    const live = new Set((await this.current(tx)).uploads.map(historyId));
    const found = new Map<string, History>();
    for (const id of await this.histories.ids(tx)) {
      const history = live.has(id) ? undefined : await this.histories.find(id, tx);
      if (history && (history.removed_at === undefined || hasExpired(history))) {
        found.set(id, history);
      }
    }
    return found;
  }
}

function removedAt(history: History, time: Date): History {
  return { ...history, removed_at: time.toISOString() };
}

function hasExpired({ removed_at }: History): boolean {
  return removed_at !== undefined && Date.now() - Date.parse(removed_at) > KEPT_AFTER_REMOVAL_MS;
}
