import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { ADMIN_ID } from '../../common/caller-ids';
import type { AuditRepository } from '../logs/audit.repository';
import { EVERY_ENTRY } from '../logs/log.repository';
import { KeysRepository, withLatestSecret } from '../records/keys.repository';
import { RECORD_KINDS } from '../records/record-kinds';
import type { Store } from '../store';
import type { RecordChange, Transaction } from '../transaction';
import { classifyEntries } from '../uploads/entries';
import { declarationKey } from '../uploads/stored-upload';
import type { BackedUpArchive, BackedUpEntry, BackupItem } from './backup-format';

const MAX_NAMED_CONFLICTS = 10;

/** All that the store holds but the call log, at one moment: it is read under the lock that writers take. */
export async function exportStore(
  store: Store,
): Promise<{ items: BackupItem[]; hashes: Set<string> }> {
  const { items, hashes } = await store.transaction(async (tx) => {
    const { entries, uploads, indexes } = tx.current;
    const declarations = new Map(uploads.map((each) => [indexes.get(each.name), each.declaration]));
    const items: BackupItem[] = entries.map((entry, index) => ({
      entry,
      declaration: declarations.get(index),
    }));
    for (const kind of RECORD_KINDS) {
      const records = await store.records(kind, z.unknown()).all(tx);
      for (const [id, value] of records) items.push({ kind, id, value });
    }
    return { items, hashes: await store.uploads.archivesInUse(tx) };
  });
  const trail = await store.audit.query(EVERY_ENTRY);
  return { items: [...items, ...trail.reverse().map((audit) => ({ audit }))], hashes };
}

/** One at a time, as together they may not fit in memory. One that is lost does not stop the backup. */
export async function* exportArchives(
  store: Store,
  hashes: Iterable<string>,
  onMissing: (hash: string) => void,
): AsyncIterable<BackedUpArchive> {
  for (const archive of hashes) {
    const bytes = await store.archives.read(archive);
    if (bytes) yield { archive, bytes };
    else onMissing(archive);
  }
}

export type ImportReport = Record<'added' | 'replaced' | 'unchanged', number>;

export interface ImportOptions {
  readonly replace: boolean;
  /** Fits the backup's secrets to the store's encryption key, and returns the records to import. */
  readonly adaptRecords: (records: RecordChange[], tx: Transaction) => Promise<RecordChange[]>;
}

/** Adds a backup to what the store holds, whole or not at all. Doing it twice changes nothing. */
export async function importBackup(
  store: Store,
  items: readonly BackupItem[],
  options: ImportOptions,
): Promise<ImportReport> {
  const records = await recordsToImport(store, items);
  // If the import then fails, nothing refers to these archives and they are cleaned up later.
  for (const item of items) if ('archive' in item) await store.archives.save(item.bytes);
  const report = await store.transaction(async (tx) => {
    const merge = new Merge(store, tx);
    merge.addEntries(items.filter((item) => 'entry' in item));
    await merge.addRecords(await options.adaptRecords(records, tx));
    const { report, conflicts } = merge;
    if (!options.replace) assertNoConflicts(store.description, conflicts);
    if (tx.entries.length + tx.records.length > 0) {
      tx.audit({ id: ADMIN_ID }, 'store.import', '', { details: report });
    }
    return report;
  });
  await importTrail(store.audit, items);
  return report;
}

/** What an import would have to replace. Throws where it would fail for another reason. */
export async function findConflicts(
  store: Store,
  items: readonly BackupItem[],
  { adaptRecords }: ImportOptions,
): Promise<string[]> {
  const records = await recordsToImport(store, items);
  return store.transaction(async (tx) => {
    const merge = new Merge(store, tx);
    merge.addEntries(items.filter((item) => 'entry' in item));
    await merge.addRecords(await adaptRecords(records, tx));
    tx.discardChanges();
    return merge.conflicts;
  });
}

export function assertNoConflicts(place: string, conflicts: readonly string[]): void {
  if (conflicts.length === 0) return;
  const named = conflicts.slice(0, MAX_NAMED_CONFLICTS);
  if (conflicts.length > named.length) named.push(`and ${conflicts.length - named.length} more`);
  throw new Error(
    `Nothing was imported: ${place} has other contents for ${named.join(', ')}. Add --replace to overwrite those.`,
  );
}

/** An older backup must not bring back a key that has been revoked since. */
async function recordsToImport(
  store: Store,
  items: readonly BackupItem[],
): Promise<RecordChange[]> {
  const revocations = await store.audit.query({ ...EVERY_ENTRY, filter: { action: 'key.revoke' } });
  const revoked = new Set(revocations.map(({ target }) => target));
  return items
    .filter((item) => 'kind' in item)
    .filter(({ kind, id }) => kind !== KeysRepository.kind || !revoked.has(id));
}

async function importTrail(trail: AuditRepository, items: readonly BackupItem[]): Promise<void> {
  const known = new Set((await trail.query(EVERY_ENTRY)).map(({ id }) => id));
  const missing = items.flatMap((item) =>
    'audit' in item && !known.has(item.audit.id) ? [item.audit] : [],
  );
  await trail.append(missing.sort((a, b) => (a.id < b.id ? -1 : 1)));
}

/** Adds to a transaction what the backup has and the store lacks. */
class Merge {
  readonly conflicts: string[] = [];
  readonly report: ImportReport = { added: 0, replaced: 0, unchanged: 0 };

  constructor(
    private readonly store: Store,
    private readonly tx: Transaction,
  ) {}

  addEntries(items: readonly BackedUpEntry[]): void {
    const { current } = this.tx;
    const entries = items.map(({ entry }) => entry);
    const { uploads, indexes } = classifyEntries(entries, 'the backup', String);
    const uploadAt = new Map(uploads.map((each) => [indexes.get(each.name), each]));
    const served = new Set(current.indexes.values());
    const odd = current.entries.filter((_, index) => !served.has(index));

    items.forEach(({ entry, declaration }, place) => {
      const upload = uploadAt.get(place);
      if (!upload) {
        const twin = odd.findIndex((other) => isDeepStrictEqual(other, entry));
        if (this.isChange(twin < 0 ? undefined : odd.splice(twin, 1)[0], entry, ''))
          this.tx.entries.push({ entry });
        return;
      }
      const index = current.indexes.get(upload.name);
      const old = index === undefined ? undefined : current.entries[index];
      if (!this.isChange(old, entry, `the upload "${upload.name}"`)) return;
      this.tx.entries.push({ index, entry });
      if (declaration) this.tx.declarations.set(declarationKey(upload), declaration);
    });
  }

  async addRecords(records: readonly RecordChange[]): Promise<void> {
    for (const record of records) {
      const { kind, id } = record;
      const old = await this.store.records(kind, z.unknown()).find(id, this.tx);
      // Nor must it bring back a secret that has been rotated since.
      const value =
        kind === KeysRepository.kind ? withLatestSecret(record.value, old) : record.value;
      if (this.isChange(old, value, `${kind}/${id}`)) this.tx.records.push({ kind, id, value });
    }
  }

  private isChange(old: unknown, value: unknown, label: string): boolean {
    let outcome: keyof ImportReport = isDeepStrictEqual(old, value) ? 'unchanged' : 'replaced';
    if (old === undefined) outcome = 'added';
    this.report[outcome]++;
    if (outcome === 'replaced') this.conflicts.push(label);
    return outcome !== 'unchanged';
  }
}
