export type Schema = Record<string, any>;

const IGNORED = new Set(
  `$comment $defs $id $schema definitions deprecated description discriminator example examples
   externalDocs readOnly title writeOnly`.split(/\s+/),
);

const KEYWORDS_OF_TYPE = {
  string: ['minLength', 'maxLength', 'pattern', 'format'],
  number: ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'],
  array: ['items', 'minItems', 'maxItems', 'uniqueItems'],
  object: ['properties', 'required', 'additionalProperties', 'propertyNames'],
};

/** Keywords with these values rule nothing out. */
const NEUTRAL = {
  additionalProperties: {},
  items: {},
  maximum: Number.MAX_SAFE_INTEGER,
  minimum: Number.MIN_SAFE_INTEGER,
  minItems: 0,
  minLength: 0,
  properties: {},
  propertyNames: { type: 'string' },
  required: [],
  uniqueItems: false,
};

/** Jest's objects come from several realms, which `isDeepStrictEqual` tells apart. */
export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export function mapValues<T, U>(object: Record<string, T> | undefined, map: (value: T) => U) {
  return Object.fromEntries(Object.entries(object ?? {}).map(([key, value]) => [key, map(value)]));
}

/** Follows `$ref`, of a schema or of any other part of an OpenAPI document. */
export function resolve(node: Schema, document: Schema): Schema {
  const { $ref, ...rest } = node;
  if ($ref === undefined) return node;
  const target = ($ref as string)
    .split('/')
    .slice(1)
    .reduce((at, key) => at?.[key.replaceAll('~1', '/').replaceAll('~0', '~')], document);
  if (target === undefined) throw new Error(`The reference ${$ref} leads nowhere.`);
  return { ...resolve(target, document), ...rest };
}

/**
 * Spells a schema of OpenAPI 3.0 or JSON Schema in one way: with no references, no prose, and one
 * type to a schema. Several types become an `anyOf`, and `{}` stands for any value.
 */
export function normalise(schema: Schema, document = schema): Schema {
  const { default: fallback } = resolve(schema, document);
  const all = alternatives(schema, document).map((each) => tidy(each, document));
  const unique = [...new Set(all.map((each) => JSON.stringify(each)))].sort();
  const anyOf = unique.map((text) => JSON.parse(text));
  const whole = unique.includes('{}') ? {} : anyOf.length === 1 ? anyOf[0] : { anyOf };
  return fallback === undefined ? whole : { ...whole, default: fallback };
}

function alternatives(schema: Schema, document: Schema): Schema[] {
  const { allOf = [], anyOf, oneOf, nullable, ...own } = resolve(schema, document);
  const parts: Schema[][] = [...allOf.map((part) => [part]), anyOf, oneOf].filter(Boolean);
  const found = parts
    .map((part) => part.flatMap((each) => alternatives(each, document)))
    .reduce(
      (sofar, part) => sofar.flatMap((a) => part.flatMap((b) => intersect(a, b))),
      splitByType(own),
    );
  return nullable ? [...found, { type: 'null' }] : found;
}

function typeOf(value: unknown) {
  return value === null ? 'null' : Number.isInteger(value) ? 'integer' : typeof value;
}

function splitByType({ const: only, enum: listed, type, ...rest }: Schema): Schema[] {
  const values: unknown[] | undefined = only === undefined ? listed : [only];
  if (values === undefined) {
    return [type ?? (rest.properties && 'object')].flat().map((each) => ({ ...rest, type: each }));
  }
  return [...new Set(values.map(typeOf))].map((each) => ({
    ...rest,
    type: each,
    enum: each === 'null' ? undefined : values.filter((value) => typeOf(value) === each).sort(),
  }));
}

/** What both schemas allow; nothing where their types differ. */
function intersect(a: Schema, b: Schema): Schema[] {
  const types = [...new Set([a.type, b.type].filter(Boolean))].sort();
  if (types.length > 1 && !same(types, ['integer', 'number'])) return [];
  const both: Schema = { ...a, ...b, type: types[0] };
  for (const key of Object.keys(a).filter((key) => a[key] !== undefined)) {
    if (b[key] === undefined) both[key] ??= a[key];
    else if (key === 'enum') both.enum = a.enum.filter((value) => b.enum.includes(value));
    else if (key === 'required') both.required = [...a.required, ...b.required];
    else if (/^min/.test(key)) both[key] = Math.max(a[key], b[key]);
    else if (/^max/.test(key)) both[key] = Math.min(a[key], b[key]);
  }
  if (a.properties && b.properties) {
    both.properties = { ...a.properties };
    for (const [name, field] of Object.entries(b.properties))
      both.properties[name] = { allOf: [a.properties[name] ?? {}, field] };
  }
  return [both];
}

function tidy({ default: fallback, ...schema }: Schema, document: Schema): Schema {
  const inner = (each) => (each === true ? {} : each && normalise(each, document));
  for (const key of ['items', 'additionalProperties', 'propertyNames'])
    schema[key] = inner(schema[key]);
  schema.properties = mapValues(schema.properties, inner);
  schema.required = [...new Set(schema.required)].sort();
  // OpenAPI 3.0 marks a bound as exclusive with a boolean.
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ]) {
    if (schema[flag] === true) [schema[flag], schema[bound]] = [schema[bound], undefined];
    if (schema[flag] === false) schema[flag] = undefined;
  }
  if (schema.format === 'binary') schema.format = undefined;

  const type = schema.type === 'integer' ? 'number' : schema.type;
  const ofOtherTypes = Object.entries(KEYWORDS_OF_TYPE).flatMap(([other, keywords]) =>
    type && other !== type ? keywords : [],
  );
  const kept = Object.entries(schema)
    .filter(([key]) => !IGNORED.has(key) && !key.startsWith('x-') && !ofOtherTypes.includes(key))
    .filter(([key, value]) => value !== undefined && !same(value, NEUTRAL[key]))
    .sort(([a], [b]) => (a === 'type' ? -1 : b === 'type' ? 1 : a < b ? -1 : 1));
  return Object.fromEntries(kept);
}
