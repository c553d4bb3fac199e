import { isObject } from './is-object';

export type Schema = Readonly<Record<string, unknown>>;

const MAX_INDIRECTIONS = 8;

/** What a `$ref` such as `#/$defs/Size` names in its schema, or undefined. */
export function referredTo(reference: string, root: unknown): unknown {
  return reference
    .split('/')
    .slice(1)
    .reduce((at, key) => (isObject(at) ? at[key] : undefined), root);
}

/** The plain schemas that a value may fit, through references and unions. */
export function alternatives(schema: unknown, root: Schema, depth = 0): Schema[] {
  if (!isObject(schema) || depth > MAX_INDIRECTIONS) return [];
  const { $ref, anyOf, oneOf, allOf } = schema;
  const inner = typeof $ref === 'string' ? [referredTo($ref, root)] : (anyOf ?? oneOf ?? allOf);
  if (schema.type !== undefined || !Array.isArray(inner)) return [schema];
  return inner.flatMap((each) => alternatives(each, root, depth + 1));
}
