import { holdsExactNumber } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { inlineReferences } from './inline-references';
import { mapSubschemas, type Schema } from './json-schema';

/** JSON Schema demands a time zone, or strict ASCII, which Python's values need not have. */
const STRICTER_FORMATS = new Set<unknown>(['date-time', 'time', 'uri', 'email']);

/** Classes that cover every script in Python, and ASCII alone in JavaScript. */
const UNICODE_CLASS = /\\[wdb]/i;

/** Whether a client's validator could refuse, by this keyword, a result that pydantic accepts. */
function isStricterThanPydantic(keyword: string, value: unknown): boolean {
  if (keyword === 'format') return STRICTER_FORMATS.has(value);
  if (keyword === 'pattern') return UNICODE_CLASS.test(String(value));
  // In floating point, 19.99 is no multiple of 0.01.
  return keyword === 'multipleOf' && !Number.isInteger(value);
}

/** A Python pattern as JavaScript spells it; undefined where it has no such spelling. */
function portablePattern(pattern: string): string | undefined {
  const translated = pattern.replace(/\\.|\(\?P<|\(\?P=(\w+)\)/gs, (token, group?: string) => {
    if (group) return `\\k<${group}>`;
    return { '(?P<': '(?<', '\\A': '^', '\\Z': '$', '\\z': '$' }[token] ?? token;
  });
  try {
    new RegExp(translated, 'u');
    return translated;
  } catch {
    return undefined;
  }
}

function mend(schema: Schema, role: 'input' | 'output'): Schema {
  // Validators cache by `$id`, so two uploads that share one would get each other's schema.
  const { $id, ...mended } = mapSubschemas(schema, (subschema) => mend(subschema, role));
  if (typeof mended.pattern === 'string') {
    mended.pattern = portablePattern(mended.pattern);
    if (mended.pattern === undefined) delete mended.pattern;
  }
  if (isObject(mended.patternProperties)) {
    mended.patternProperties = Object.fromEntries(
      Object.entries(mended.patternProperties).map(([key, value]) => [
        portablePattern(key) ?? '',
        value,
      ]),
    );
  }
  return Object.fromEntries(
    Object.entries(mended).filter(([keyword, value]) => {
      // A JavaScript client would round such a bound or default, and send back the wrong number.
      if (holdsExactNumber(value)) return false;
      return role === 'input' || !isStricterThanPydantic(keyword, value);
    }),
  );
}

/**
 * Pydantic's schema in a form that every client can read. A constraint that is dropped here still
 * holds: the guest validates with pydantic, not with this schema.
 */
export function portableSchema(schema: Schema, role: 'input' | 'output'): Schema {
  return mend(inlineReferences(schema), role);
}
