import { attempt } from '../../common/attempt';
import { holdsExactNumber } from '../../common/exact-json';
import { isObject } from '../../common/is-object';
import { mapSubschemas, type Schema } from './json-schema';

/** JSON Schema demands a time zone, or strict ASCII, which Python's values need not have. */
const STRICTER_FORMATS = new Set<unknown>(['date-time', 'time', 'uri', 'email']);

/** Character classes that match any Unicode script in Python, but only ASCII in JavaScript. */
const UNICODE_CLASS = /\\[wdb]/i;

/** Whether a client's validator could refuse, by this keyword, a result that pydantic accepts. */
function isStricterThanPydantic(keyword: string, value: unknown): boolean {
  if (keyword === 'format') return STRICTER_FORMATS.has(value);
  if (keyword === 'pattern') return UNICODE_CLASS.test(String(value));
  // In floating point, 19.99 is no multiple of 0.01.
  return keyword === 'multipleOf' && !Number.isInteger(value);
}

/** A Python pattern in JavaScript's syntax, or undefined if it cannot be translated. */
function portablePattern(pattern: string): string | undefined {
  const translated = pattern.replace(/\\.|\(\?P<|\(\?P=(\w+)\)/gs, (token, group?: string) => {
    if (group) return `\\k<${group}>`;
    return { '(?P<': '(?<', '\\A': '^', '\\Z': '$', '\\z': '$' }[token] ?? token;
  });
  return attempt(() => new RegExp(translated, 'u')) && translated;
}

function makePortable(schema: Schema, role: 'input' | 'output'): Schema {
  // Validators cache by `$id`, so two uploads that share one would get each other's schema.
  const { $id, ...portable } = mapSubschemas(schema, (subschema) => makePortable(subschema, role));
  if (typeof portable.pattern === 'string') {
    portable.pattern = portablePattern(portable.pattern);
    if (portable.pattern === undefined) delete portable.pattern;
  }
  if (isObject(portable.patternProperties)) {
    const rules = Object.entries(portable.patternProperties);
    portable.patternProperties = Object.fromEntries(
      rules.map(([key, value]) => [portablePattern(key) ?? '', value]),
    );
  }
  return Object.fromEntries(
    Object.entries(portable).filter(([keyword, value]) => {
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
  return makePortable(inlineReferences(schema), role);
}

/** Models that each use the next one twice double at every level, so inlining has a budget. */
const MAX_INLINED_NODES = 10_000;

const PREFIX = '#/$defs/';

/**
 * Replaces references with what they point at, as some clients drop `$defs`. Those that cannot be
 * inlined (a model that holds itself) stay, with their definitions.
 */
function inlineReferences({ $defs, ...root }: Schema): Schema {
  const definitions = new Map(Object.entries(isObject($defs) ? $defs : {}));
  const stillNeeded = new Set<string>();
  let nodes = 0;

  const inline = (schema: Schema, enclosing: readonly string[]): Schema => {
    nodes += 1;
    const { $ref, discriminator, ...own } = mapSubschemas(schema, (sub) => inline(sub, enclosing));
    // A discriminator's mapping is a further set of references; its property name is enough.
    if (isObject(discriminator)) own.discriminator = { propertyName: discriminator.propertyName };
    if (typeof $ref !== 'string') return own;

    const name = $ref.startsWith(PREFIX) ? $ref.slice(PREFIX.length) : '';
    const target = definitions.get(name);
    if (!isObject(target)) return { $ref, ...own };
    if (enclosing.includes(name) || nodes > MAX_INLINED_NODES) {
      stillNeeded.add(name);
      return { $ref, ...own };
    }
    return { ...inline(target, [...enclosing, name]), ...own };
  };

  const inlined = inline(root, []);
  const kept = new Map<string, Schema>();
  // The set grows while it is walked, as a kept definition may need others.
  for (const name of stillNeeded) kept.set(name, inline(definitions.get(name) as Schema, [name]));
  return kept.size > 0 ? { ...inlined, $defs: Object.fromEntries(kept) } : inlined;
}
