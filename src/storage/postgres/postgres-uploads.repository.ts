import { randomUUID } from 'node:crypto';
import { Any, type EntityManager, type SelectQueryBuilder } from 'typeorm';
import { tryExactJson } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { sha256 } from '../../common/sha256';
import type { RecordsFactory } from '../records/record.repository';
import { applyToEntries, classifyEntries, declarationKeyOf } from '../uploads/entries';
import type { Declaration } from '../uploads/stored-upload';
import { UploadsRepository } from '../uploads/uploads.repository';
import type { Database, PostgresTransaction, RowEntries } from './database';
import { DeclarationEntity, UploadEntity, UploadExtrasEntity } from './entities';
import { fitsColumn, toEntry, toRow } from './row-entry';

/** Well within what an index entry may hold. */
const MAX_ID_LENGTH = 500;

/** `revision` comes from xmin, the transaction that last wrote a row. It shows a change without the row. */
type Listed = Readonly<{ id: string; revision: string }>;

type Cache<Value> = ReadonlyMap<string, { readonly revision: string; readonly value: Value }>;

/** Reads rows as entries of the file's form, and fetches only those that changed since the last read. */
export class PostgresUploadsRepository extends UploadsRepository {
  private rows: Cache<{ entry: unknown; declarationId?: string }> = new Map();
  private declarations: Cache<Declaration | undefined> = new Map();

  constructor(
    private readonly database: Database,
    records: RecordsFactory,
  ) {
    super(records);
  }

  saveDeclaration(key: string, declaration: Declaration): Promise<void> {
    return this.database.write((manager) => writeDeclaration(manager, key, declaration));
  }

  clearCache(): void {
    this.rows = new Map();
    this.declarations = new Map();
  }

  async load(manager: EntityManager): Promise<RowEntries> {
    const cached = (this.rows = await this.readRows(manager));
    const declarations = (this.declarations = await this.readDeclarations(manager));
    const rowIds = [...cached.keys()];
    const rows = [...cached.values()].map(({ value }) => value);
    const entries = classifyEntries(
      rows.map(({ entry }) => entry),
      'agents_mcp_box',
      (index) => `row ${JSON.stringify(rowIds[index])}`,
    );
    const uploads = entries.uploads.map((upload) => {
      const row = rows[entries.indexes.get(upload.name) ?? -1];
      return { ...upload, declaration: declarations.get(row?.declarationId ?? '')?.value };
    });
    return { ...entries, uploads, rowIds };
  }

  /** Writes the transaction's entries and declarations. */
  async commit(tx: PostgresTransaction): Promise<void> {
    const uploads = tx.manager.getRepository(UploadEntity);
    const extras = tx.manager.getRepository(UploadExtrasEntity);
    for (const [key, each] of tx.declarations) await writeDeclaration(tx.manager, key, each);
    const takenIds = new Set(tx.current.rowIds);
    for (const { index, entry } of tx.entries) {
      const existing = index === undefined ? undefined : tx.current.rowIds[index];
      const id = existing ?? freeId(entry, takenIds);
      takenIds.add(id);
      if (entry === undefined) {
        await uploads.delete({ id });
        await extras.delete({ id });
        continue;
      }
      const { row, rest } = toRow(id, entry);
      if (existing === undefined) {
        // A row that was deleted by hand leaves its extras, and so its position, behind.
        await extras.delete({ id });
        await uploads.insert(row);
      } else {
        await uploads.upsert(row, ['id']);
      }
      await extras.upsert({ id, mcp_tool_name: row.mcp_tool_name, rest }, ['id']);
    }
    await dropUnusedDeclarations(tx);
  }

  protected readEntries(): Promise<RowEntries> {
    return this.database.read((pool) =>
      pool.transaction('REPEATABLE READ', (manager) => this.load(manager)),
    );
  }

  private async readRows(manager: EntityManager): Promise<typeof this.rows> {
    const listed = await uploadsWithExtras(manager)
      .select('upload.id', 'id')
      .addSelect("concat(upload.xmin, ' ', extras.xmin)", 'revision')
      // Of two rows with one name the first is served, and it must be the same one on every replica.
      .orderBy('extras.position', 'ASC', 'NULLS LAST')
      .addOrderBy('upload.id = upload.mcp_tool_name', 'DESC', 'NULLS LAST')
      .addOrderBy('upload.id COLLATE "C"')
      .getRawMany<Listed>();
    return refresh(this.rows, listed, async (ids) => {
      const rows = await uploadsWithExtras(manager)
        .select('upload.*')
        .addSelect('extras.rest', 'rest')
        .where({ id: Any(ids) })
        .getRawMany<UploadEntity & { rest: string | null }>();
      return rows.map((row) => {
        const entry = toEntry(row, row.rest);
        const key = declarationKeyOf(entry);
        return [row.id, { entry, declarationId: key === undefined ? undefined : sha256(key) }];
      });
    });
  }

  private async readDeclarations(manager: EntityManager): Promise<typeof this.declarations> {
    const declarations = manager.getRepository(DeclarationEntity);
    const listed = await declarations
      .createQueryBuilder('stored')
      .select('stored.code_hash', 'id')
      .addSelect('xmin', 'revision')
      .getRawMany<Listed>();
    return refresh(this.declarations, listed, async (ids) => {
      const rows = await declarations.findBy({ code_hash: Any(ids) });
      return rows.map(({ code_hash, declaration }) => [code_hash, parseDeclaration(declaration)]);
    });
  }
}

function uploadsWithExtras(manager: EntityManager): SelectQueryBuilder<UploadEntity> {
  return manager
    .getRepository(UploadEntity)
    .createQueryBuilder('upload')
    .leftJoin(
      UploadExtrasEntity,
      'extras',
      'extras.id = upload.id AND extras.mcp_tool_name IS NOT DISTINCT FROM upload.mcp_tool_name',
    );
}

/** The listed rows in their order: from the cache where they are unchanged, and otherwise fetched. */
async function refresh<Value>(
  cache: Cache<Value>,
  listed: readonly Listed[],
  fetch: (ids: string[]) => Promise<[id: string, value: Value][]>,
): Promise<Cache<Value>> {
  const changed = listed.filter(({ id, revision }) => cache.get(id)?.revision !== revision);
  const fetched = new Map(changed.length > 0 ? await fetch(changed.map(({ id }) => id)) : []);
  return new Map(
    listed.flatMap(({ id, revision }) => {
      const known = cache.get(id);
      if (known?.revision === revision) return [[id, known] as const];
      return fetched.has(id) ? [[id, { revision, value: fetched.get(id) as Value }] as const] : [];
    }),
  );
}

/** A damaged one counts as none, so its code is imported again. */
function parseDeclaration(text: string): Declaration | undefined {
  const parsed = tryExactJson(text) as Declaration | undefined;
  return Array.isArray(parsed?.tools) && Array.isArray(parsed.pins) ? parsed : undefined;
}

async function writeDeclaration(to: EntityManager, key: string, value: Declaration): Promise<void> {
  const row = { code_hash: sha256(key), declaration: JSON.stringify(value) };
  await to.getRepository(DeclarationEntity).upsert(row, ['code_hash']);
}

/** The id that the entry had in another database, or else its name, which older scripts expect. */
function freeId(entry: unknown, taken: ReadonlySet<string>): string {
  const preferred = isObject(entry) ? [entry.id, entry.mcp_tool_name].filter(fitsColumn) : [];
  return preferred.find((id) => id.length <= MAX_ID_LENGTH && !taken.has(id)) ?? randomUUID();
}

async function dropUnusedDeclarations(tx: PostgresTransaction): Promise<void> {
  const replaced = tx.entries.flatMap(({ index }) =>
    index === undefined ? [] : (declarationKeyOf(tx.current.entries[index]) ?? []),
  );
  if (replaced.length === 0) return;
  const used = new Set(applyToEntries(tx.current.entries, tx.entries).map(declarationKeyOf));
  const unused = replaced.filter((key) => !used.has(key)).map((key) => sha256(key));
  await tx.manager.getRepository(DeclarationEntity).delete({ code_hash: Any(unused) });
}
