import { isObject } from './is-object';

/** What a `$ref` such as `#/$defs/Size` names in its schema, or undefined. */
export function referredTo(reference: string, root: unknown): unknown {
  return reference
    .split('/')
    .slice(1)
    .reduce((at, key) => (isObject(at) ? at[key] : undefined), root);
}
