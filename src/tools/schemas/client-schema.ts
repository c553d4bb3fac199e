import { isDeepStrictEqual } from 'node:util';
import type { Tool } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { isObject } from '../../common/is-object';
import { mapSubschemas, mapValues, type Schema } from './json-schema';

const REFUSED_AT_TOP = ['oneOf', 'anyOf', 'allOf', 'not', 'enum', 'if', 'then', 'else', '$schema'];

const subschema = z.union([z.boolean(), z.looseObject({})]);
const subschemas = z.array(subschema).min(1);
const typeName = z.enum(['array', 'boolean', 'integer', 'null', 'number', 'object', 'string']);

/** What JSON Schema allows as each keyword's value. */
const KEYWORD_VALUES = new Map(
  Object.entries<z.ZodType>({
    type: z.union([typeName, z.array(typeName).min(1)]),
    'title description format pattern $comment $ref': z.string(),
    'minimum maximum exclusiveMinimum exclusiveMaximum': z.number(),
    multipleOf: z.number().positive(),
    'minLength maxLength minItems maxItems minProperties maxProperties': z.int().min(0),
    'uniqueItems deprecated readOnly writeOnly': z.boolean(),
    examples: z.array(z.unknown()),
    enum: z.array(z.unknown()).min(1),
    required: z.array(z.string()),
    'properties patternProperties $defs definitions': z.looseObject({}),
    'allOf anyOf oneOf prefixItems': subschemas,
    'additionalProperties propertyNames contains not if then else': subschema,
    items: z.union([subschema, subschemas]),
  }).flatMap(([keywords, value]) => keywords.split(' ').map((key) => [key, value] as const)),
);

/**
 * Removes whatever would make a client or a model API reject the whole tool list:
 * - VS Code: an array without `items`, or a keyword with a value that JSON Schema forbids.
 * - Claude and OpenAI: a list as `items`, or a union or a condition at the top.
 * - OpenAI: no `properties` at the top.
 * - Gemini: a required property that is not defined, or an `enum` that holds "".
 *
 * It runs at publishing, so a new rule also covers stored uploads. `execution` is dropped, because
 * the Box runs tasks itself, as the policy says.
 */
export function forClients({ execution, ...tool }: Tool): Tool {
  const input = withValidHeaders(asPlainObject(rewrite(tool.inputSchema, 'input'))).schema;
  return {
    ...tool,
    inputSchema: input as Tool['inputSchema'],
    ...(tool.outputSchema && { outputSchema: rewrite(tool.outputSchema, 'output') }),
  };
}

function rewrite(given: Schema, role: 'input' | 'output'): Schema {
  const valid = Object.entries(given).filter(
    ([keyword, value]) => KEYWORD_VALUES.get(keyword)?.safeParse(value).success ?? true,
  );
  let schema = mapSubschemas(Object.fromEntries(valid), (each) => rewrite(each, role));
  for (const keyword of ['type', 'enum', 'required']) {
    if (Array.isArray(schema[keyword])) schema[keyword] = distinct(schema[keyword]);
  }
  if (isObject(schema.properties)) schema.properties = mapValues(schema.properties, asObject);
  if ([schema.type].flat().includes('array')) schema = withItems(schema);
  return role === 'input' ? withRequiredDefined(withoutEmptyChoice(schema)) : schema;
}

function asObject(schema: unknown): Schema {
  if (schema === false) return { not: {} };
  return isObject(schema) ? schema : {};
}

function withItems({ items, additionalItems, ...schema }: Schema): Schema {
  // Draft 7 writes a tuple as a list in `items`.
  if (Array.isArray(items)) schema.prefixItems = items;
  const rest = Array.isArray(items) ? additionalItems : items;
  if (isObject(rest)) return { ...schema, items: rest };
  const prefix = (schema.prefixItems ?? []) as unknown[];
  const maxItems = (schema.maxItems ?? Infinity) as number;
  if (rest !== false && maxItems > prefix.length) return { ...schema, items: {} };
  // A client that does not know `prefixItems` applies `items` to every position.
  return { ...schema, maxItems: Math.min(maxItems, prefix.length), items: anyOf(prefix) };
}

function withoutEmptyChoice(schema: Schema): Schema {
  const { enum: choices, description, ...rest } = schema;
  if (!Array.isArray(choices) || !choices.includes('')) return schema;
  const inWords = `One of: ${choices.map((choice) => JSON.stringify(choice)).join(', ')}.`;
  return { ...rest, description: [description, inWords].filter(Boolean).join('\n') };
}

function withRequiredDefined(schema: Schema): Schema {
  if (schema.type !== 'object' || !Array.isArray(schema.required)) return schema;
  const properties = asObject(schema.properties);
  const missing = (schema.required as string[])
    .filter((name) => !Object.hasOwn(properties, name))
    .map((name) => [name, {}] as const);
  return { ...schema, properties: { ...properties, ...Object.fromEntries(missing) } };
}

/** Merges the parameters of all alternatives into one object. The tool still validates the combination. */
function asPlainObject(schema: Schema): Schema {
  const partsIn = (...keywords: string[]): Schema[] =>
    keywords
      .flatMap((keyword) => schema[keyword])
      .filter(isObject)
      .map(asPlainObject);
  const always = partsIn('allOf');
  const offered = new Map<string, unknown[]>();
  for (const { properties } of [...always, ...partsIn('anyOf', 'oneOf', 'then', 'else')]) {
    for (const [name, property] of Object.entries(properties as Schema)) {
      offered.set(name, [...(offered.get(name) ?? []), property]);
    }
  }
  const required = distinct([schema, ...always].flatMap((part) => part.required ?? []));
  return withRequiredDefined({
    ...Object.fromEntries(Object.entries(schema).filter(([key]) => !REFUSED_AT_TOP.includes(key))),
    properties: {
      ...mapValues(Object.fromEntries(offered), (choices) => anyOf(choices as unknown[])),
      // An empty one only stands in for a required parameter that an alternative describes.
      ...mapValues(asObject(schema.properties), (own, name) =>
        isDeepStrictEqual(own, {}) ? anyOf(offered.get(name) ?? []) : own,
      ),
    },
    ...(required.length > 0 && { required }),
  });
}

function anyOf(schemas: readonly unknown[]): Schema {
  const choices = distinct(schemas.map(asObject));
  return choices.length > 1 ? { anyOf: choices } : (choices[0] ?? {});
}

function distinct<Value>(values: readonly Value[]): Value[] {
  return [...new Map(values.map((value) => [JSON.stringify(value), value])).values()];
}

const KEYWORD = 'x-mcp-header';
const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_TYPES: readonly unknown[] = ['string', 'integer', 'boolean'];

/** Drops each `x-mcp-header` that breaks the protocol's rules, for which clients hide the tool. */
export function withValidHeaders(root: Schema): { schema: Schema; dropped: unknown[] } {
  const taken = new Set<string>();
  const dropped: unknown[] = [];

  // A header's parameter must be reached from the root through `properties` alone.
  const visit = (given: Schema, reachable: boolean): Schema => {
    const { [KEYWORD]: header, properties, ...rest } = given;
    const schema = { ...given, ...mapSubschemas(rest, (each) => visit(each, false)) };
    if (isObject(properties)) {
      schema.properties = mapValues(properties, (each) =>
        isObject(each) ? visit(each, reachable) : each,
      );
    }
    if (header === undefined) return schema;
    const name = typeof header === 'string' && HTTP_TOKEN.test(header) && header.toLowerCase();
    if (name && !taken.has(name) && reachable && HEADER_TYPES.includes(schema.type)) {
      taken.add(name);
    } else {
      dropped.push(header);
      delete schema[KEYWORD];
    }
    return schema;
  };

  return { schema: visit(root, true), dropped };
}
