import { LosslessNumber } from 'lossless-json';
import {
  formatJson,
  isJsonObject,
  type Json,
  memberOf,
  parseJson,
  pathTo,
} from '../lib/exact-json';

/** One argument, or one part of an argument that has lines of text inside. */
export interface Argument {
  readonly name: string;
  /** Tells the text "1" from the number, and so on. */
  readonly kind: 'text' | 'number' | 'boolean' | 'null' | 'list' | 'object';
  /** A text as it is, and anything else as JSON. */
  readonly value: string;
}

function kindOf(value: Json): Argument['kind'] {
  if (typeof value === 'string') return 'text';
  if (value instanceof LosslessNumber) return 'number';
  if (typeof value === 'boolean') return 'boolean';
  if (value === null) return 'null';
  return Array.isArray(value) ? 'list' : 'object';
}

function hasLines(value: Json): boolean {
  if (typeof value === 'string') return value.includes('\n');
  return (Array.isArray(value) || isJsonObject(value)) && Object.values(value).some(hasLines);
}

function partsOf(name: string, value: Json): Argument[] {
  if (Array.isArray(value) && hasLines(value))
    return value.flatMap((item, at) => partsOf(`${name}[${at}]`, item));
  if (isJsonObject(value) && (!name || hasLines(value)))
    return Object.entries(value).flatMap(([key, item]) => partsOf(pathTo(name, key), item));
  return [
    { name, kind: kindOf(value), value: typeof value === 'string' ? value : formatJson(value) },
  ];
}

/** From the JSON text of an approval. */
export function argumentsIn(approval: string): Argument[] {
  return partsOf('', memberOf(parseJson(approval), 'arguments') ?? {});
}

/**
 * Characters that are invisible, look like a space, or reorder other text. U+2800 and U+FFFC are blank but count as symbols.
 * A space is included only at the very end.
 */
const UNSEEN = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc]| $)/u;

/** Every second piece is one character that would not be seen. */
export function splitAtUnseen(text: string): string[] {
  return text.split(UNSEEN);
}

export function codePointOf(character: string): string {
  return `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;
}
