import { parseExactJson } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import type { UploadEntity } from './entities';

const COLUMNS = ['mcp_tool_name', 'mcp_tool_code', 'user_id'] as const;

/** PostgreSQL's text holds no NUL, and UTF-8 no half of a surrogate pair. */
export function fitsColumn(value: unknown): value is string {
  return typeof value === 'string' && !/[\0\p{Cs}]/u.test(value);
}

/** A row as an entry of `mcp-tool.json`. Its id is left out where that is the name, as is usual. */
export function toEntry(row: UploadEntity, restText: string | null): unknown {
  const rest = restText === null ? {} : parseExactJson(restText);
  if (!isObject(rest)) return rest;
  const filled = COLUMNS.filter((column) => row[column] !== null);
  return {
    ...(row.id !== row.mcp_tool_name && { id: row.id }),
    ...Object.fromEntries(filled.map((column) => [column, row[column]])),
    ...Object.fromEntries(Object.entries(rest).filter(([key]) => !filled.some((c) => c === key))),
  };
}

/** Whatever no column can hold goes into `rest`, so that any entry comes back as it went in. */
export function toRow(id: string, entry: unknown): { row: UploadEntity; rest: string } {
  const row: UploadEntity = { id, user_id: null, mcp_tool_name: null, mcp_tool_code: null };
  if (!isObject(entry)) return { row, rest: JSON.stringify(entry) };
  const rest = { ...entry };
  if (rest.id === id) delete rest.id;
  for (const column of COLUMNS) {
    const value = entry[column];
    if (!fitsColumn(value)) continue;
    row[column] = value;
    delete rest[column];
  }
  return { row, rest: JSON.stringify(rest) };
}
