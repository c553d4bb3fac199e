import type { EntityManager } from 'typeorm';
import { tryExactJson } from '../../common/exact-json';
import { sha256 } from '../../common/sha256';
import { declarationKeyOf, sortEntries, withDeclarations } from '../entries';
import type { Declaration, StoreContents } from '../store';
import { toEntry } from './row-entry';
import type { UploadRow } from './tables';

// xmin, the transaction that last wrote a row, tells a change without fetching the row.
const STAMP = `concat(u.xmin, ' ', e.xmin) AS stamp`;
const ROWS = `agents_mcp_box u LEFT JOIN mcp_box_entries e
  ON e.id = u.id AND e.mcp_tool_name IS NOT DISTINCT FROM u.mcp_tool_name`;
// Of two rows with one name the first is served, and it must be the same one on every replica.
const ORDER = `e.position NULLS LAST, u.id = u.mcp_tool_name DESC NULLS LAST, u.id COLLATE "C"`;

interface Stamped {
  readonly id: string;
  readonly stamp: string;
}

interface CachedRow extends Stamped {
  readonly entry: unknown;
  readonly declarationId?: string;
}

interface CachedDeclaration extends Stamped {
  readonly declaration?: Declaration;
}

export interface RowContents extends StoreContents {
  /** In the order of `entries`. */
  readonly rowIds: readonly string[];
}

/** Reads the uploads, and fetches only the rows that have changed since the last read. */
export class RowCache {
  private rows = new Map<string, CachedRow>();
  private declarations = new Map<string, CachedDeclaration>();

  async read(manager: EntityManager): Promise<RowContents> {
    const rows = (this.rows = await this.readRows(manager));
    const declarations = (this.declarations = await this.readDeclarations(manager));
    const ordered = [...rows.values()];
    const rowIds = ordered.map(({ id }) => id);
    const contents = sortEntries(
      ordered.map(({ entry }) => entry),
      { container: 'agents_mcp_box', label: (index) => `row ${JSON.stringify(rowIds[index])}` },
    );
    const declared = withDeclarations(contents, ({ name }) => {
      const row = ordered[contents.places.get(name) ?? -1];
      return declarations.get(row?.declarationId ?? '')?.declaration;
    });
    return { ...declared, rowIds };
  }

  private async readRows(manager: EntityManager): Promise<Map<string, CachedRow>> {
    const listed = await manager.query<Stamped[]>(
      `SELECT u.id, ${STAMP} FROM ${ROWS} ORDER BY ${ORDER}`,
    );
    return refresh(this.rows, listed, async (ids) => {
      const rows = await manager.query<(UploadRow & Stamped & { rest: string | null })[]>(
        `SELECT u.*, e.rest, ${STAMP} FROM ${ROWS} WHERE u.id = ANY($1)`,
        [ids],
      );
      return rows.map((row) => {
        const entry = toEntry(row, row.rest);
        const key = declarationKeyOf(entry);
        return {
          id: row.id,
          stamp: row.stamp,
          entry,
          declarationId: key === undefined ? undefined : sha256(key),
        };
      });
    });
  }

  private async readDeclarations(manager: EntityManager): Promise<Map<string, CachedDeclaration>> {
    const select = 'SELECT code_hash AS id, xmin::text AS stamp';
    const listed = await manager.query<Stamped[]>(`${select} FROM mcp_box_declarations`);
    return refresh(this.declarations, listed, async (ids) => {
      const rows = await manager.query<(Stamped & { text: string })[]>(
        `${select}, declaration AS text FROM mcp_box_declarations WHERE code_hash = ANY($1)`,
        [ids],
      );
      return rows.map(({ id, stamp, text }) => ({
        id,
        stamp,
        declaration: parseDeclaration(text),
      }));
    });
  }
}

/** The listed items in their order: those that are known as they are, and the others fetched. */
async function refresh<Item extends Stamped>(
  known: ReadonlyMap<string, Item>,
  listed: readonly Stamped[],
  fetch: (ids: string[]) => Promise<Item[]>,
): Promise<Map<string, Item>> {
  const changed = listed.filter(({ id, stamp }) => known.get(id)?.stamp !== stamp);
  const items = changed.length > 0 ? await fetch(changed.map(({ id }) => id)) : [];
  const fetched = new Map(items.map((item) => [item.id, item]));
  const current = new Map<string, Item>();
  for (const { id, stamp } of listed) {
    const item = known.get(id)?.stamp === stamp ? known.get(id) : fetched.get(id);
    if (item) current.set(id, item);
  }
  return current;
}

/** A damaged one counts as none, so its code is imported again. */
function parseDeclaration(text: string): Declaration | undefined {
  const parsed = tryExactJson(text) as Declaration | undefined;
  return Array.isArray(parsed?.tools) && Array.isArray(parsed.pins) ? parsed : undefined;
}
