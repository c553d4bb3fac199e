import { isObject } from '../../common/is-object';

export type Schema = Record<string, unknown>;

const ONE_OR_A_LIST = new Set([
  ...['allOf', 'anyOf', 'oneOf', 'not', 'if', 'then', 'else', 'contentSchema'],
  ...['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'],
  ...['additionalProperties', 'unevaluatedProperties', 'propertyNames'],
]);
const BY_NAME = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];

export function mapValues(object: Schema, map: (value: unknown, key: string) => unknown): Schema {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}

/** A copy with each direct subschema mapped. Data (`default`, `enum`, `const`) is left alone. */
export function mapSubschemas(schema: Schema, map: (subschema: Schema) => Schema): Schema {
  const mapOne = (value: unknown): unknown => (isObject(value) ? map(value) : value);
  return mapValues(schema, (value, keyword) => {
    if (ONE_OR_A_LIST.has(keyword)) return Array.isArray(value) ? value.map(mapOne) : mapOne(value);
    return BY_NAME.includes(keyword) && isObject(value) ? mapValues(value, mapOne) : value;
  });
}
