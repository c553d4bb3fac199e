import { isObject } from '../common/is-object';
import type { Changes, Declaration, EntryChange, StoreContents, StoredUpload } from './store';

/** The text by whose hash an upload's declaration is kept. */
export function declarationKey({ name, code, profile }: StoredUpload): string {
  return isObject(profile) && profile.own_declaration === true ? `${name}\0${code}` : code;
}

/** The same for an entry; undefined where it holds no upload. */
export function declarationKeyOf(entry: unknown): string | undefined {
  const upload = readEntry(entry);
  return typeof upload === 'string' ? undefined : declarationKey(upload);
}

/** The change that puts the upload in place of its namesake, whose other keys stay, or else last. */
export function saving(current: StoreContents, upload: StoredUpload): Changes {
  const { name, code, owner, profile, declaration } = upload;
  const index = current.places.get(name);
  const old = index === undefined ? {} : (current.entries[index] as object);
  const entry = {
    ...old,
    mcp_tool_name: name,
    mcp_tool_code: code,
    ...(owner !== undefined && { user_id: owner }),
    mcp_box: profile,
  };
  const declarations = new Map(declaration ? [[declarationKey(upload), declaration]] : []);
  return { entries: [{ index, entry }], declarations };
}

/** Undefined where there is no such upload. */
export function removing(current: StoreContents, name: string): Changes | undefined {
  const index = current.places.get(name);
  return index === undefined ? undefined : { entries: [{ index }] };
}

export function findUpload(current: StoreContents, name: string): StoredUpload | undefined {
  return current.places.has(name) ? current.uploads.find((each) => each.name === name) : undefined;
}

export function applyToEntries(
  entries: readonly unknown[],
  changes: readonly EntryChange[],
): unknown[] {
  const changed = [...entries];
  for (const { index, entry } of changes) changed[index ?? changed.length] = entry;
  return changed.filter((entry) => entry !== undefined);
}

/** How a store's messages speak of an entry: `entry 3`, of `/srv/box/config/mcp-tool.json`. */
export interface EntryNames {
  readonly container: string;
  label(index: number): string;
}

/** Tells the entries that can be served from those that can only be kept. */
export function sortEntries(entries: readonly unknown[], names: EntryNames): StoreContents {
  const uploads: StoredUpload[] = [];
  const places = new Map<string, number>();
  const oddEntries: string[] = [];
  const report = (index: number, problem: string): void => {
    const label = names.label(index).replace(/^./, (first) => first.toUpperCase());
    oddEntries.push(`${label} of ${names.container} is kept but not served: ${problem}.`);
  };
  entries.forEach((entry, index) => {
    const upload = readEntry(entry);
    if (typeof upload === 'string') return report(index, upload);
    const first = places.get(upload.name);
    if (first !== undefined) {
      const name = JSON.stringify(upload.name);
      return report(index, `${names.label(first)} already has the name ${name}`);
    }
    places.set(upload.name, index);
    uploads.push(upload);
  });
  return { entries, uploads, places, oddEntries };
}

export function withDeclarations(
  contents: StoreContents,
  declarationOf: (upload: StoredUpload) => Declaration | undefined,
): StoreContents {
  const uploads = contents.uploads.map((each) => ({ ...each, declaration: declarationOf(each) }));
  return { ...contents, uploads };
}

/** Returns the upload, or what is wrong with the entry. */
function readEntry(entry: unknown): StoredUpload | string {
  if (!isObject(entry)) return 'it must be an object with mcp_tool_name and mcp_tool_code';
  const { mcp_tool_name: name, mcp_tool_code: code, user_id: owner, mcp_box: profile } = entry;
  if (typeof name !== 'string' || name === '') return 'it needs a name in mcp_tool_name';
  if (typeof code !== 'string') {
    return `${JSON.stringify(name)} needs its code, as one string, in mcp_tool_code`;
  }
  return { name, code, owner: typeof owner === 'string' ? owner : undefined, profile };
}
