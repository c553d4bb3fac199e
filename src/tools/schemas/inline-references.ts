import { isObject } from '../../common/is-object';
import { mapSubschemas, type Schema } from './json-schema';

/** Models that each use the next one twice double at every level, so inlining has a budget. */
const MAX_INLINED_NODES = 10_000;

const PREFIX = '#/$defs/';

/**
 * Replaces references with what they point at, as some clients drop `$defs`. Those that cannot be
 * inlined (a model that holds itself) stay, with their definitions.
 */
export function inlineReferences({ $defs, ...root }: Schema): Schema {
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
