import { z } from 'zod';
import { tryExactJson } from '../../common/exact-json';
import { sha256 } from '../../common/sha256';
import { decodeBytes, decodeLines } from '../../common/text';
import { decodeText, parseEntries } from '../file/store-text';
import type { AuditEntry } from '../logs/audit.repository';
import { RECORD_KINDS } from '../records/record-kinds';
import type { Declaration } from '../uploads/stored-upload';

/** Format 2 adds archives, and uploads that are not Python files. */
const FORMAT = 2;
const START_BYTES = 65_536;
const UNKNOWN_KIND = 'it is neither a backup of MCP Box nor an mcp-tool.json';

const header = z.object({ mcp_box_backup: z.number() });
const footer = z.object({ end: z.number() });
const declaration = z.looseObject({ tools: z.array(z.unknown()), pins: z.array(z.string()) });
const item = z.union([
  z.strictObject({ audit: z.looseObject({ id: z.string().regex(/^\w+$/) }) }),
  z.object({ kind: z.enum(RECORD_KINDS), id: z.string().regex(/^[\w-]+$/), value: z.unknown() }),
  z.strictObject({ archive: z.string(), base64: z.string() }),
  z.strictObject({ entry: z.unknown(), declaration: declaration.optional() }),
]);

export interface BackedUpEntry {
  readonly entry: unknown;
  readonly declaration?: Declaration;
}

export interface BackedUpArchive {
  readonly archive: string;
  readonly bytes: Buffer;
}

export type BackupItem =
  | BackedUpEntry
  | BackedUpArchive
  | { readonly audit: AuditEntry }
  | Extract<z.output<typeof item>, { kind: string }>;

/** One JSON value per line. The last line counts the items, so that truncation is detected. */
export async function* formatBackup(
  ...parts: (Iterable<BackupItem> | AsyncIterable<BackupItem>)[]
): AsyncIterable<string> {
  const line = (value: object): string => `${JSON.stringify(value)}\n`;
  let count = 0;
  yield line({ mcp_box_backup: FORMAT });
  for (const items of parts) {
    for await (const each of items) {
      count++;
      yield line(
        'archive' in each ? { archive: each.archive, base64: each.bytes.toString('base64') } : each,
      );
    }
  }
  yield line({ end: count });
}

/** Also reads an `mcp-tool.json`. An error says what is wrong, and quotes nothing. */
export function parseBackup(bytes: Buffer): BackupItem[] {
  if (decodeBytes(bytes.subarray(0, START_BYTES)).trimStart().startsWith('['))
    return parseToolFile(bytes);
  const [first, ...lines] = readLines(bytes);
  if (!first) throw new Error(`${UNKNOWN_KIND}: it is empty`);
  const format = header.safeParse(first.value).data?.mcp_box_backup;
  if (format === undefined) {
    throw new Error(
      `${UNKNOWN_KIND}: line ${first.number} should be {"mcp_box_backup":${FORMAT}} or open an array`,
    );
  }
  if (format !== 1 && format !== FORMAT)
    throw new Error(`it has format ${format}, which needs a later MCP Box`);
  const last = lines.pop();
  const damaged = lines.find(({ item }) => item === undefined);
  if (damaged) throw new Error(`line ${damaged.number} is damaged`);
  if (footer.safeParse(last?.value).data?.end !== lines.length) {
    throw new Error(
      'it is incomplete: its last line, which counts the others, is missing or wrong',
    );
  }
  return lines.map(({ item }) => item as BackupItem);
}

interface Line {
  readonly number: number;
  /** Absent from an item, so that an archive's text is not kept beside its bytes. */
  readonly value?: unknown;
  readonly item?: BackupItem;
}

function readLines(bytes: Buffer): Line[] {
  const lines: Line[] = [];
  let number = 0;
  try {
    for (const text of decodeLines(bytes)) {
      number++;
      if (!text.trim()) continue;
      const value = tryExactJson(text);
      const item = readItem(value);
      lines.push(item ? { number, item } : { number, value });
    }
  } catch (error) {
    // This says where the invalid bytes are.
    decodeText(bytes);
    throw error;
  }
  return lines;
}

function readItem(value: unknown): BackupItem | undefined {
  const { data } = item.safeParse(value);
  if (!data || !('archive' in data)) return data && (value as BackupItem);
  const bytes = Buffer.from(data.base64, 'base64');
  return sha256(bytes) === data.archive ? { archive: data.archive, bytes } : undefined;
}

function parseToolFile(bytes: Buffer): BackupItem[] {
  const entries = parseEntries(bytes);
  if (header.safeParse(entries[0]).success) {
    throw new Error("it is a backup made into an array. Restore its lines with jq -c '.[]'");
  }
  return entries.map((entry) => ({ entry }));
}
