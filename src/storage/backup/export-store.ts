import { z } from 'zod';
import { EVERY_ENTRY } from '../logs/log.repository';
import { RECORD_KINDS } from '../records/record-kinds';
import type { Store } from '../store';
import type { BackupItem } from './backup-format';

/** All that the store holds but the call log, at one moment: it is read under the lock that writers take. */
export async function exportStore(store: Store): Promise<BackupItem[]> {
  const stored = await store.transaction(async (tx) => {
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
    return items;
  });
  const trail = await store.audit.query(EVERY_ENTRY);
  return [...stored, ...trail.reverse().map((audit) => ({ audit }))];
}
