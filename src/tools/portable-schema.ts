import { isObject } from '../common/is-object';
import { inlineReferences } from './inline-references';
import { mapSubschemas, type Schema } from './json-schema';

/** In JSON Schema these formats demand a time zone, which Python's values need not have. */
const ZONED_FORMATS = new Set<unknown>(['date-time', 'time']);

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
  if (role === 'output' && ZONED_FORMATS.has(mended.format)) delete mended.format;
  return mended;
}

/**
 * Pydantic's schema in a form that every client can read. A constraint that is dropped here still
 * holds: the guest validates with pydantic, not with this schema.
 */
export function portableSchema(schema: Schema, role: 'input' | 'output'): Schema {
  return mend(inlineReferences(schema), role);
}
