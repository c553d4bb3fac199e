/** One argument, or one part of an argument that has lines of text inside. */
export interface Argument {
  readonly name: string;
  /** Tells the text "1" from the number, and so on. */
  readonly kind: 'text' | 'number' | 'boolean' | 'null' | 'list' | 'object';
  /** A text as it is, and anything else as JSON. */
  readonly value: string;
}

/** JSON in which each string and key starts with `s`, and each number is a string that starts with `n`. */
type Tagged = string | boolean | null | Tagged[] | { [key: string]: Tagged };

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `JSON.parse` rounds large integers, and the browsers that can give it the source text are too new. */
function parseTagged(json: string): Tagged {
  return JSON.parse(
    json.replace(STRING_OR_NUMBER, (token) =>
      token.startsWith('"') ? `"s${token.slice(1)}` : `"n${token}"`,
    ),
  ) as Tagged;
}

function kindOf(value: Tagged): Argument['kind'] {
  if (typeof value === 'string') return value.startsWith('s') ? 'text' : 'number';
  if (typeof value === 'boolean') return 'boolean';
  if (value === null) return 'null';
  return Array.isArray(value) ? 'list' : 'object';
}

function jsonOf(value: Tagged): string {
  return JSON.stringify(value, null, 2).replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"s') ? `"${token.slice(2)}` : token.slice(2, -1),
  );
}

function hasLines(value: Tagged): boolean {
  if (typeof value === 'string') return value.includes('\n');
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLines);
}

/** An unusual key is quoted, so that it cannot pass for the path of another value. */
function pathTo(parent: string, key: string): string {
  if (/^[\w-]+$/.test(key)) return parent ? `${parent}.${key}` : key;
  return parent ? `${parent}[${JSON.stringify(key)}]` : JSON.stringify(key);
}

function partsOf(name: string, value: Tagged): Argument[] {
  const kind = kindOf(value);
  if (typeof value === 'string') return [{ name, kind, value: value.slice(1) }];
  if (name && !hasLines(value)) return [{ name, kind, value: jsonOf(value) }];
  if (Array.isArray(value)) return value.flatMap((item, at) => partsOf(`${name}[${at}]`, item));
  return Object.entries(value as Record<string, Tagged>).flatMap(([key, item]) =>
    partsOf(pathTo(name, key.slice(1)), item),
  );
}

/** From the JSON text of an approval. */
export function argumentsIn(approval: string): Argument[] {
  return partsOf('', (parseTagged(approval) as Record<string, Tagged>).sarguments ?? {});
}

/**
 * What draws nothing, passes for a space, or moves other text. U+2800 and U+FFFC are blank but count as symbols.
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
