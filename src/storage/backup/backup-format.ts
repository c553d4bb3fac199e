import { z } from 'zod';
import { parseExactJson } from '../../common/exact-json';
import { decodeText, parseEntries } from '../file/store-text';
import { type Declaration, RECORD_KINDS } from '../store';

const FORMAT = 1;

const header = z.object({ mcp_box_backup: z.number() });
const footer = z.object({ end: z.number() });
const declaration = z.looseObject({ tools: z.array(z.unknown()), pins: z.array(z.string()) });
const item = z.union([
  z.object({ kind: z.enum(RECORD_KINDS), id: z.string().regex(/^[\w-]+$/), value: z.unknown() }),
  z.strictObject({ entry: z.unknown(), declaration: declaration.optional() }),
]);

export interface BackedUpEntry {
  readonly entry: unknown;
  readonly declaration?: Declaration;
}

export type BackupItem = BackedUpEntry | Extract<z.output<typeof item>, { kind: string }>;

/** One JSON value to a line. The last line counts the items, so a backup that was cut short is told. */
export function* formatBackup(items: readonly BackupItem[]): Iterable<string> {
  for (const line of [{ mcp_box_backup: FORMAT }, ...items, { end: items.length }]) {
    yield `${JSON.stringify(line)}\n`;
  }
}

/** Also reads an `mcp-tool.json`. An error says what is wrong, and quotes nothing. */
export function parseBackup(bytes: Buffer): BackupItem[] {
  const text = decodeText(bytes).trim();
  if (text.startsWith('[')) return parseEntries(bytes).map((entry) => ({ entry }));
  const [first, ...lines] = text.split(/\r?\n/).map(parseLine);
  const format = header.safeParse(first).data?.mcp_box_backup;
  if (format === undefined)
    throw new Error('it is neither a backup of MCP Box nor an mcp-tool.json');
  if (format !== FORMAT) throw new Error(`it has format ${format}, which needs a later MCP Box`);
  if (footer.safeParse(lines.pop()).data?.end !== lines.length) {
    throw new Error(
      'it is incomplete: its last line, which counts the others, is missing or wrong',
    );
  }
  return lines.map((line, index) => {
    if (!item.safeParse(line).success) throw new Error(`line ${index + 2} is damaged`);
    return line as BackupItem;
  });
}

function parseLine(line: string): unknown {
  try {
    return parseExactJson(line);
  } catch {
    return undefined;
  }
}
