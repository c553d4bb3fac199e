import { isDeepStrictEqual } from 'node:util';
import { ADMIN } from '../../access/caller';
import { KEY_RECORD } from '../encryption.service';
import { declarationKey, sortEntries } from '../entries';
import { auditEvent, EVERY_ENTRY, type Journal } from '../journal';
import type {
  Declaration,
  EntryChange,
  RecordChange,
  RecordReader,
  Store,
  StoreContents,
} from '../store';
import type { BackedUpEntry, BackupItem } from './backup-format';

const MAX_NAMED_CONFLICTS = 10;

export interface ImportReport {
  added: number;
  replaced: number;
  unchanged: number;
}

/** Adds a backup to what the store holds, whole or not at all. Doing it twice changes nothing. */
export async function importBackup(
  store: Store,
  items: readonly BackupItem[],
  replace: boolean,
): Promise<ImportReport> {
  // An older backup must not bring back a key that has been revoked since.
  const revocations = await store.journals.audit.query({
    ...EVERY_ENTRY,
    filter: { action: 'key.revoke' },
  });
  const revoked = new Set(revocations.map(({ target }) => target));
  const records = items
    .filter((item) => 'kind' in item)
    .filter(({ kind, id }) => kind !== 'keys' || !revoked.has(id));
  let plan = new Plan();
  await store.update(async (current, reader) => {
    plan = new Plan();
    plan.addEntries(
      current,
      items.filter((item) => 'entry' in item),
    );
    await plan.addRecords(reader, records);
    if (plan.entries.length + plan.records.length === 0) return undefined;
    const event = auditEvent(ADMIN, 'store.import', '', { details: plan.report });
    if (replace || plan.conflicts.length === 0) return { ...plan, event };
    const { conflicts } = plan;
    const more =
      conflicts.length > MAX_NAMED_CONFLICTS
        ? `, and ${conflicts.length - MAX_NAMED_CONFLICTS} more`
        : '';
    throw new Error(
      `Nothing was imported: ${store.description} has other contents for ${conflicts.slice(0, MAX_NAMED_CONFLICTS).join(', ')}${more}. ` +
        'Add --replace to overwrite those.',
    );
  });
  await importTrail(store.journals.audit, items);
  return plan.report;
}

async function importTrail(trail: Journal, items: readonly BackupItem[]): Promise<void> {
  const known = new Set((await trail.query(EVERY_ENTRY)).map(({ id }) => id));
  const missing = items.flatMap((item) =>
    'audit' in item && !known.has(item.audit.id) ? [item.audit] : [],
  );
  await trail.append(missing.sort((a, b) => (a.id < b.id ? -1 : 1)));
}

class Plan {
  readonly entries: EntryChange[] = [];
  readonly records: RecordChange[] = [];
  readonly declarations = new Map<string, Declaration>();
  readonly conflicts: string[] = [];
  readonly report: ImportReport = { added: 0, replaced: 0, unchanged: 0 };

  addEntries(current: StoreContents, items: readonly BackedUpEntry[]): void {
    const incoming = sortEntries(
      items.map(({ entry }) => entry),
      { container: 'the backup', label: String },
    );
    const uploadAt = new Map(
      incoming.uploads.map((each) => [incoming.places.get(each.name), each]),
    );
    const served = new Set(current.places.values());
    const odd = current.entries.filter((_, index) => !served.has(index));

    items.forEach(({ entry, declaration }, place) => {
      const upload = uploadAt.get(place);
      if (!upload) {
        const twin = odd.findIndex((other) => isDeepStrictEqual(other, entry));
        if (this.isChange(twin < 0 ? undefined : odd.splice(twin, 1)[0], entry, ''))
          this.entries.push({ entry });
        return;
      }
      const index = current.places.get(upload.name);
      const old = index === undefined ? undefined : current.entries[index];
      if (!this.isChange(old, entry, `the upload "${upload.name}"`)) return;
      this.entries.push({ index, entry });
      if (declaration) this.declarations.set(declarationKey(upload), declaration);
    });
  }

  async addRecords(reader: RecordReader, records: readonly RecordChange[]): Promise<void> {
    for (const record of records) {
      const { kind, id, value } = record;
      const old = await reader.record(kind, id);
      if (kind === KEY_RECORD.kind && id === KEY_RECORD.id) {
        // The fingerprint belongs to the secrets: it moves with them, and only with them.
        const moves =
          records.some((other) => other.kind === 'secrets') && !isDeepStrictEqual(old, value);
        if (moves && (await reader.recordIds('secrets')).length > 0) {
          throw new Error(
            "Nothing was imported: the backup's secrets are under another encryption key than the store's. Delete the store's secrets first.",
          );
        }
        if (moves) this.records.push(record);
      } else if (this.isChange(old, value, `${kind}/${id}`)) {
        this.records.push(record);
      }
    }
  }

  private isChange(old: unknown, value: unknown, label: string): boolean {
    const outcome =
      old === undefined ? 'added' : isDeepStrictEqual(old, value) ? 'unchanged' : 'replaced';
    this.report[outcome]++;
    if (outcome === 'replaced') this.conflicts.push(label);
    return outcome !== 'unchanged';
  }
}
