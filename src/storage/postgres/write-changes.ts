import { randomUUID } from 'node:crypto';
import type { EntityManager } from 'typeorm';
import { isObject } from '../../common/is-object';
import { sha256 } from '../../common/sha256';
import { applyToEntries, declarationKeyOf } from '../entries';
import type { Changes, Declaration, EntryChange, RecordChange } from '../store';
import type { RowContents } from './row-cache';
import { fitsColumn, toRow } from './row-entry';
import { Declarations, Entries, Records, Uploads } from './tables';

/** Well within what an index entry may hold. */
const MAX_ID_LENGTH = 500;

export async function writeChanges(
  manager: EntityManager,
  current: RowContents,
  { records = [], declarations = new Map(), entries = [] }: Changes,
): Promise<void> {
  for (const record of records) await writeRecord(manager, record);
  for (const [key, each] of declarations) await writeDeclaration(manager, key, each);
  const takenIds = new Set(current.rowIds);
  for (const change of entries) await writeEntry(manager, current, takenIds, change);
  await dropUnusedDeclarations(manager, current, entries);
}

export async function writeDeclaration(
  manager: EntityManager,
  key: string,
  declaration: Declaration,
): Promise<void> {
  const row = { code_hash: sha256(key), declaration: JSON.stringify(declaration) };
  await manager.upsert(Declarations, row, ['code_hash']);
}

async function writeRecord(
  manager: EntityManager,
  { kind, id, value }: RecordChange,
): Promise<void> {
  if (value === undefined) await manager.delete(Records, { kind, id });
  else await manager.upsert(Records, { kind, id, value: JSON.stringify(value) }, ['kind', 'id']);
}

async function writeEntry(
  manager: EntityManager,
  current: RowContents,
  takenIds: Set<string>,
  { index, entry }: EntryChange,
): Promise<void> {
  const existing = index === undefined ? undefined : current.rowIds[index];
  const id = existing ?? freeId(entry, takenIds);
  takenIds.add(id);
  if (entry === undefined) {
    await manager.delete(Uploads, { id });
    await manager.delete(Entries, { id });
    return;
  }
  const { row, rest } = toRow(id, entry);
  if (existing === undefined) {
    // A row that was deleted by hand leaves its entry, and so its place, behind.
    await manager.delete(Entries, { id });
    await manager.insert(Uploads, row);
  } else {
    await manager.upsert(Uploads, row, ['id']);
  }
  await manager.upsert(Entries, { id, mcp_tool_name: row.mcp_tool_name, rest }, ['id']);
}

/** The id that the entry had in another database, or else its name, which older scripts expect. */
function freeId(entry: unknown, taken: ReadonlySet<string>): string {
  const wishes = isObject(entry) ? [entry.id, entry.mcp_tool_name].filter(fitsColumn) : [];
  return wishes.find((id) => id.length <= MAX_ID_LENGTH && !taken.has(id)) ?? randomUUID();
}

async function dropUnusedDeclarations(
  manager: EntityManager,
  current: RowContents,
  changes: readonly EntryChange[],
): Promise<void> {
  const replaced = changes.flatMap(({ index }) =>
    index === undefined ? [] : (declarationKeyOf(current.entries[index]) ?? []),
  );
  if (replaced.length === 0) return;
  const used = new Set(applyToEntries(current.entries, changes).map(declarationKeyOf));
  for (const key of replaced) {
    if (!used.has(key)) await manager.delete(Declarations, { code_hash: sha256(key) });
  }
}
