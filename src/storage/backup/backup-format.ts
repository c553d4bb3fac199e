import { z } from 'zod';
import { tryExactJson } from '../../common/exact-json';
import { decodeText, parseEntries } from '../file/store-text';
import type { AuditEntry } from '../logs/audit.repository';
import { RECORD_KINDS } from '../records/record-kinds';
import type { Declaration } from '../uploads/stored-upload';

const FORMAT = 1;
const UNKNOWN_KIND = 'it is neither a backup of MCP Box nor an mcp-tool.json';

const header = z.object({ mcp_box_backup: z.number() });
const footer = z.object({ end: z.number() });
const declaration = z.looseObject({ tools: z.array(z.unknown()), pins: z.array(z.string()) });
const item = z.union([
  z.strictObject({ audit: z.looseObject({ id: z.string().regex(/^\w+$/) }) }),
  z.object({ kind: z.enum(RECORD_KINDS), id: z.string().regex(/^[\w-]+$/), value: z.unknown() }),
  z.strictObject({ entry: z.unknown(), declaration: declaration.optional() }),
]);

export interface BackedUpEntry {
  readonly entry: unknown;
  readonly declaration?: Declaration;
}

export type BackupItem =
  BackedUpEntry | { readonly audit: AuditEntry } | Extract<z.output<typeof item>, { kind: string }>;

/** One JSON value to a line. The last line counts the items, so a backup that was cut short is told. */
export function* formatBackup(items: readonly BackupItem[]): Iterable<string> {
  for (const line of [{ mcp_box_backup: FORMAT }, ...items, { end: items.length }]) {
    yield `${JSON.stringify(line)}\n`;
  }
}

/** Also reads an `mcp-tool.json`. An error says what is wrong, and quotes nothing. */
export function parseBackup(bytes: Buffer): BackupItem[] {
  const text = decodeText(bytes);
  if (text.trimStart().startsWith('[')) return parseToolFile(bytes);
  const [first, ...lines] = text.split(/\r\n?|\n/).flatMap((line, index) => {
    return line.trim() ? [{ number: index + 1, value: tryExactJson(line) }] : [];
  });
  if (!first) throw new Error(`${UNKNOWN_KIND}: it is empty`);
  const format = header.safeParse(first.value).data?.mcp_box_backup;
  if (format === undefined) {
    throw new Error(
      `${UNKNOWN_KIND}: line ${first.number} should be {"mcp_box_backup":${FORMAT}} or open an array`,
    );
  }
  if (format !== FORMAT) throw new Error(`it has format ${format}, which needs a later MCP Box`);
  const last = lines.pop();
  const damaged = lines.find(({ value }) => !item.safeParse(value).success);
  if (damaged) throw new Error(`line ${damaged.number} is damaged`);
  if (footer.safeParse(last?.value).data?.end !== lines.length) {
    throw new Error(
      'it is incomplete: its last line, which counts the others, is missing or wrong',
    );
  }
  return lines.map(({ value }) => value as BackupItem);
}

function parseToolFile(bytes: Buffer): BackupItem[] {
  const entries = parseEntries(bytes);
  if (header.safeParse(entries[0]).success) {
    throw new Error("it is a backup made into an array. Restore its lines with jq -c '.[]'");
  }
  return entries.map((entry) => ({ entry }));
}
