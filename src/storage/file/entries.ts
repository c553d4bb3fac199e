import type { StoredUpload } from '../upload-store';

/** An upload, and where its entry stands in the file's array. */
export interface PlacedUpload extends Omit<StoredUpload, 'declaration'> {
  readonly index: number;
}

export interface SortedEntries {
  readonly uploads: readonly PlacedUpload[];
  readonly oddEntries: readonly string[];
}

export function toEntry({ name, code, owner }: StoredUpload): object {
  return { mcp_tool_name: name, mcp_tool_code: code, user_id: owner };
}

/** Tells the entries that can be served from those that can only be kept. */
export function sortEntries(entries: readonly unknown[], path: string): SortedEntries {
  const uploads = new Map<string, PlacedUpload>();
  const oddEntries: string[] = [];
  entries.forEach((entry, index) => {
    const read = readEntry(entry, uploads);
    if (typeof read !== 'string') uploads.set(read.name, { ...read, index });
    else oddEntries.push(`Entry ${index + 1} of ${path} is kept but not served: ${read}.`);
  });
  return { uploads: [...uploads.values()], oddEntries };
}

/** Returns the upload, or what is wrong with the entry. */
function readEntry(
  entry: unknown,
  earlier: ReadonlyMap<string, PlacedUpload>,
): StoredUpload | string {
  if (typeof entry !== 'object' || entry === null || Array.isArray(entry)) {
    return 'it must be an object with mcp_tool_name and mcp_tool_code';
  }
  const { mcp_tool_name: name, mcp_tool_code: code, user_id } = entry as Record<string, unknown>;
  if (typeof name !== 'string' || name === '') return 'it needs a name in mcp_tool_name';
  if (typeof code !== 'string') {
    return `${JSON.stringify(name)} needs its code, as one string, in mcp_tool_code`;
  }
  const first = earlier.get(name);
  if (first) return `entry ${first.index + 1} already has the name ${JSON.stringify(name)}`;
  return typeof user_id === 'string' ? { name, code, owner: user_id } : { name, code };
}
