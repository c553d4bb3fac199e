import { parse, type ParseError, printParseErrorCode } from 'jsonc-parser';
import { parseExactJson } from '../../common/exact-json';
import { decodeBytes, findInvalidBytes, positionIn } from '../../common/text';

/** The message says what is wrong and where. It quotes nothing, as code may hold secrets. */
export class CorruptTextError extends Error {}

/** Reads the file as editors save it: UTF-8 or UTF-16, with or without a BOM, or still blank. */
export function parseEntries(bytes: Buffer): unknown[] {
  const text = decodeText(bytes);
  if (text.trim() === '') return [];
  let entries: unknown;
  try {
    entries = parseExactJson(text);
  } catch {
    throw new CorruptTextError(describeSyntaxError(text));
  }
  if (Array.isArray(entries)) return entries;
  const start = placeOf(text, text.search(/\S/));
  throw new CorruptTextError(`the value at ${start} must be an array of entries`);
}

export function formatEntries(entries: readonly unknown[]): string {
  return `${JSON.stringify(entries, null, 2)}\n`;
}

export function decodeText(bytes: Buffer): string {
  const invalid = findInvalidBytes(bytes);
  if (!invalid) return decodeBytes(bytes);
  const { line, column, encoding } = invalid;
  throw new CorruptTextError(`the text at line ${line}, column ${column} is not valid ${encoding}`);
}

// JSON.parse gives a position for only some of its errors.
function describeSyntaxError(text: string): string {
  const errors: ParseError[] = [];
  parse(text, errors, { disallowComments: true });
  const [first] = errors;
  if (!first) return 'it is not valid JSON';
  const problem = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  return `it is not valid JSON at ${placeOf(text, first.offset)} (${problem})`;
}

function placeOf(text: string, offset: number): string {
  const { line, column } = positionIn(text, offset);
  return `line ${line}, column ${column}`;
}
