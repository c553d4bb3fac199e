import { EVERY_ENTRY } from '../journal';
import { RECORD_KINDS, type RecordReader, type Store, type StoreContents } from '../store';
import type { BackupItem } from './backup-format';

/** All that the store holds but the call log, at one moment: it is read under the lock that writers take. */
export async function exportStore(store: Store): Promise<BackupItem[]> {
  let items: BackupItem[] = [];
  await store.update(async (current, reader) => {
    items = await itemsOf(current, reader);
    return undefined;
  });
  const trail = await store.journals.audit.query(EVERY_ENTRY);
  return [...items, ...trail.reverse().map((audit) => ({ audit }))];
}

async function itemsOf(current: StoreContents, reader: RecordReader): Promise<BackupItem[]> {
  const declarations = new Map(
    current.uploads.map(({ name, declaration }) => [current.places.get(name), declaration]),
  );
  const items: BackupItem[] = current.entries.map((entry, index) => ({
    entry,
    declaration: declarations.get(index),
  }));
  for (const kind of RECORD_KINDS) {
    for (const [id, value] of await reader.records(kind)) items.push({ kind, id, value });
  }
  return items;
}
