// How `mcp_box.File` shows in schemas and results. The guest's half is mcp_box/_core/file_values.py.
import { isObject } from './is-object';
import { alternatives, type Schema } from './schema-reference';

/** Marks the schema of a parameter that takes a file. */
export const FILE_KEYWORD = 'x-mcp-box-file';
/** The member of a content block's `_meta` that marks it as a returned file, and describes it. */
export const FILE_META = 'mcp-box/file';
/** The field of a call's form that holds arguments as JSON. No Python parameter can have this name. */
export const JSON_FIELD = 'arguments.json';
export const UNKNOWN_TYPE = 'application/octet-stream';

/** File systems allow 255 bytes, and a copy may need a number. */
const MAX_NAME_BYTES = 200;
const MAX_EXTENSION_LENGTH = 16;
const LINK = /^(?:https?|file|mcp-box):\/\/(?:\S*\/)?files\/([\da-f]{32})(?:[/?]\S*)?$/;
const MAX_LINK_LENGTH = 8192;

/** Whether a parameter takes one file, a list of them, or neither. */
export function filesTakenBy(schema: unknown, root: Schema): 'one' | 'list' | undefined {
  const isFile = (each: unknown): boolean =>
    alternatives(each, root).some((choice) => choice[FILE_KEYWORD] === true);
  if (isFile(schema)) return 'one';
  return alternatives(schema, root).some(({ items }) => isFile(items)) ? 'list' : undefined;
}

/** The id of the stored file that a link names, whichever of the server's addresses it has. */
export function fileIdIn(uri: unknown): string | undefined {
  return typeof uri === 'string' && uri.length <= MAX_LINK_LENGTH ? LINK.exec(uri)?.[1] : undefined;
}

/** One path segment that any system can store, with nothing in it that a terminal would act on. */
export function safeFileName(given: string): string {
  const name = (given.slice(-1000).split(/[/\\]/).at(-1) ?? '')
    .replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029]/gu, '_')
    .trim();
  if (/^\.*$/.test(name)) return 'file';
  const dot = name.lastIndexOf('.');
  const extension = dot > 0 && name.length - dot <= MAX_EXTENSION_LENGTH ? name.slice(dot) : '';
  const encoder = new TextEncoder();
  const room = new Uint8Array(MAX_NAME_BYTES - encoder.encode(extension).length);
  const { read } = encoder.encodeInto(name.slice(0, name.length - extension.length), room);
  return name.slice(0, read) + extension;
}

export interface ReturnedFile {
  readonly name: string;
  /** Absent where the block holds the file's content. */
  readonly id?: string;
}

/** What a client needs to save a content block, if that is a returned file. */
export function returnedFileIn({ _meta, uri }: Schema): ReturnedFile | undefined {
  const details = isObject(_meta) ? _meta[FILE_META] : undefined;
  if (!isObject(details)) return undefined;
  // A tool can write such a block itself, so the name is not trusted.
  return { name: safeFileName(String(details.name)), id: fileIdIn(uri) };
}
