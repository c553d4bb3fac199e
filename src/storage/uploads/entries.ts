import { isObject } from '../../common/is-object';
import { declarationKey, type UploadEntry } from './stored-upload';

/** Both stores and the backup share the form of `mcp-tool.json`. Only `src/storage` sees it. */
export interface Entries {
  /** All that is stored, understood or not. */
  readonly entries: readonly unknown[];
  /** In the order in which they were added; names are unique. */
  readonly uploads: readonly UploadEntry[];
  /** Where each upload stands in `entries`, by name. */
  readonly indexes: ReadonlyMap<string, number>;
  /** One sentence for each entry that is kept but cannot be served, such as one with no code. */
  readonly problems: readonly string[];
}

export interface EntryChange {
  /** Absent to add the entry at the end. */
  readonly index?: number;
  /** Absent to delete the entry at `index`. */
  readonly entry?: unknown;
}

/** The `declarationKey` of an entry; undefined where it holds no upload. */
export function declarationKeyOf(entry: unknown): string | undefined {
  const upload = readEntry(entry);
  return typeof upload === 'string' ? undefined : declarationKey(upload);
}

/** The upload as an entry. The other keys of the entry that it replaces stay. */
export function writeEntry({ name, code, owner, metadata }: UploadEntry, old: unknown): object {
  return {
    ...(old as object | undefined),
    mcp_tool_name: name,
    mcp_tool_code: code,
    ...(owner !== undefined && { user_id: owner }),
    mcp_box: metadata,
  };
}

export function applyToEntries(
  entries: readonly unknown[],
  changes: readonly EntryChange[],
): unknown[] {
  const changed = [...entries];
  for (const { index, entry } of changes) changed[index ?? changed.length] = entry;
  return changed.filter((entry) => entry !== undefined);
}

/**
 * Separates the valid entries from those that are kept but not served. `labelOf` names an entry in
 * messages.
 */
export function classifyEntries(
  entries: readonly unknown[],
  container: string,
  labelOf: (index: number) => string,
): Entries {
  const uploads: UploadEntry[] = [];
  const indexes = new Map<string, number>();
  const problems: string[] = [];
  const report = (index: number, problem: string): void => {
    const label = labelOf(index).replace(/^./, (first) => first.toUpperCase());
    problems.push(`${label} of ${container} is kept but not served: ${problem}.`);
  };
  entries.forEach((entry, index) => {
    const upload = readEntry(entry);
    if (typeof upload === 'string') return report(index, upload);
    const first = indexes.get(upload.name);
    if (first !== undefined) {
      const name = JSON.stringify(upload.name);
      return report(index, `${labelOf(first)} already has the name ${name}`);
    }
    indexes.set(upload.name, index);
    uploads.push(upload);
  });
  return { entries, uploads, indexes, problems };
}

/** Returns the upload, or what is wrong with the entry. */
function readEntry(entry: unknown): UploadEntry | string {
  if (!isObject(entry)) return 'it must be an object with mcp_tool_name and mcp_tool_code';
  const { mcp_tool_name: name, mcp_tool_code: code, user_id: owner, mcp_box: metadata } = entry;
  if (typeof name !== 'string' || name === '') return 'it needs a name in mcp_tool_name';
  if (typeof code !== 'string') {
    return `${JSON.stringify(name)} needs its code, as one string, in mcp_tool_code`;
  }
  return { name, code, owner: typeof owner === 'string' ? owner : undefined, metadata };
}
