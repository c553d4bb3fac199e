import { isDeepStrictEqual } from 'node:util';

/** The fields of `after` that differ from those of `before`. */
export function changedFields<T extends object>(before: T, after: T): (keyof T & string)[] {
  const fields = Object.keys(after) as (keyof T & string)[];
  return fields.filter((field) => !isDeepStrictEqual(before[field], after[field]));
}

/** For the audit trail: the new values, and under `before` those that they replace. */
export function changeDetails<T extends object>(before: T, after: T): Record<string, unknown> {
  const fields = changedFields(before, after);
  const valuesOf = (of: T): object => Object.fromEntries(fields.map((field) => [field, of[field]]));
  return { ...valuesOf(after), before: valuesOf(before) };
}
