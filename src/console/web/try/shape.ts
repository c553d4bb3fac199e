// Turns a JSON Schema into form fields, one level at a time, since a schema may be recursive.
import { FILE_KEYWORD, filesTakenBy } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { referredTo, type Schema } from '../../../common/schema-reference';
import { count } from '../lib/format';

export type Scalar = string | number | boolean;

/** One of the types that a value may have. `label` names it for people. */
export type Variant = { readonly label: string } & (
  | { readonly kind: 'text'; readonly format?: string }
  | { readonly kind: 'number' }
  | { readonly kind: 'any' }
  | { readonly kind: 'choice'; readonly choices: readonly Choice[] }
  | ListVariant
  | ObjectVariant
);

export interface Choice {
  readonly value: Scalar;
  readonly label: string;
}

export interface ListVariant {
  readonly kind: 'list';
  readonly itemAt: (index: number) => Shape;
  /** How many items a tuple has. */
  readonly length?: number;
}

export interface ObjectVariant {
  readonly kind: 'object';
  readonly properties: () => Property[];
  /** Present where it takes keys of any name. */
  readonly others?: () => Shape;
}

export interface Property {
  readonly name: string;
  readonly required: boolean;
  readonly shape: Shape;
}

export interface Shape {
  readonly variants: readonly [Variant, ...Variant[]];
  readonly nullable: boolean;
  readonly title?: string;
  readonly description?: string;
  readonly default?: unknown;
  /** Such as `at least 1`. */
  readonly limits: readonly string[];
  readonly files?: 'one' | 'list';
}

const ANY: Variant = { kind: 'any', label: 'JSON or text' };
export const ANYTHING: Shape = { variants: [ANY], nullable: true, limits: [] };

const LIMITS: Readonly<Record<string, (limit: number) => string>> = {
  minimum: (limit) => `At least ${limit}.`,
  exclusiveMinimum: (limit) => `More than ${limit}.`,
  maximum: (limit) => `At most ${limit}.`,
  exclusiveMaximum: (limit) => `Less than ${limit}.`,
  multipleOf: (limit) => `A multiple of ${limit}.`,
  minLength: (limit) => `At least ${count(limit, 'character')}.`,
  maxLength: (limit) => `At most ${count(limit, 'character')}.`,
  minItems: (limit) => `At least ${count(limit, 'item')}.`,
  maxItems: (limit) => `At most ${count(limit, 'item')}.`,
};

/** Flattens references and unions into single-type schemas, each with its parents' keywords. */
function plainSchemas(given: unknown, root: Schema, followed: Set<string>): Schema[] {
  const { $ref, anyOf, oneOf, allOf, ...own } = isObject(given) ? given : ({} as Schema);
  if (typeof $ref === 'string') {
    if (followed.has($ref)) return [];
    const targets = plainSchemas(referredTo($ref, root), root, followed.add($ref));
    return targets.map((target) => ({ ...target, ...own }));
  }
  const members = anyOf ?? oneOf ?? (Array.isArray(allOf) && allOf.length === 1 && allOf);
  if (Array.isArray(members) && !own.properties) {
    const inner = members.flatMap((member) => plainSchemas(member, root, followed));
    return inner.map((member) => ({ ...own, title: undefined, ...member }));
  }
  return Array.isArray(own.type) ? own.type.map((type: unknown) => ({ ...own, type })) : [own];
}

function textIn(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function valuesOf(schema: Schema): unknown[] | undefined {
  if ('const' in schema) return [schema.const];
  if (Array.isArray(schema.enum)) return schema.enum as unknown[];
  if (schema.type === 'null') return [null];
  return schema.type === 'boolean' ? [true, false] : undefined;
}

function choiceOf(schemas: readonly Schema[]): Variant[] {
  const all = schemas.flatMap((schema) =>
    (valuesOf(schema) ?? []).flatMap((value, index) => {
      const names = 'const' in schema ? [schema.title] : schema.enumNames;
      const title = Array.isArray(names) ? textIn(names[index]) : undefined;
      return value === null ? [] : { value: value as Scalar, title };
    }),
  );
  if (all.length === 0) return [];
  if (all.some(({ value }) => typeof value === 'object')) return [ANY];
  // Quotes tell "1" from 1, and show spaces.
  const isPlain = all.every(({ value }) => typeof value === 'string' && /^\S+( \S+)*$/.test(value));
  const choices = all.map(({ value, title }) => ({
    value,
    label: (all.length > 1 && title) || (isPlain ? String(value) : JSON.stringify(value)),
  }));
  const isBoolean = all.every(({ value }) => typeof value === 'boolean');
  return [{ kind: 'choice', label: isBoolean ? 'boolean' : 'choice', choices }];
}

function listOf({ prefixItems, items, maxItems }: Schema, root: Schema): Variant {
  const prefix: unknown[] = Array.isArray(prefixItems) ? prefixItems : [];
  const isTuple = prefix.length > 0 && maxItems === prefix.length;
  return {
    kind: 'list',
    label: isTuple ? 'tuple' : 'list',
    length: isTuple ? prefix.length : undefined,
    itemAt: (index) => shapeOf(prefix[index] ?? items, root),
  };
}

export function objectOf(schema: Schema, root = schema): Variant & ObjectVariant {
  const { properties, required, additionalProperties: others, patternProperties } = schema;
  const isOpen = Boolean(patternProperties ?? others ?? !properties);
  return {
    kind: 'object',
    label: schema[FILE_KEYWORD] ? 'file' : (textIn(schema.title) ?? 'object'),
    properties: () =>
      Object.entries(isObject(properties) ? properties : {}).map(([name, property]) => ({
        name,
        required: Array.isArray(required) && required.includes(name),
        shape: shapeOf(property, root),
      })),
    others: isOpen ? () => shapeOf(others, root) : undefined,
  };
}

function variantOf(schema: Schema, root: Schema): Variant {
  const { type } = schema;
  const format = textIn(schema.format);
  if (type === 'string') return { kind: 'text', label: format ?? type, format };
  if (type === 'integer' || type === 'number') return { kind: 'number', label: type };
  if (type === 'array') return listOf(schema, root);
  return type === 'object' || schema.properties ? objectOf(schema, root) : ANY;
}

function limitsOf(schema: Schema): string[] {
  if (schema.prefixItems) return [];
  const limits = Object.entries(LIMITS).flatMap(([keyword, describe]) =>
    typeof schema[keyword] === 'number' ? describe(schema[keyword]) : [],
  );
  return typeof schema.pattern === 'string' ? [...limits, `Pattern: ${schema.pattern}`] : limits;
}

export function shapeOf(given: unknown, root: Schema): Shape {
  const schemas = plainSchemas(given, root, new Set());
  const open = schemas.filter((schema) => !valuesOf(schema));
  const variants = [...choiceOf(schemas), ...open.map((schema) => variantOf(schema, root))];
  // This is how pydantic publishes a Decimal. Only as text does it reach every server with all its digits.
  if (variants.map(({ label }) => label).join() === 'number,string') variants.reverse();
  const [first = ANY, ...rest] = variants;
  const own = isObject(given) ? given : {};
  const [only] = variants.length === 1 ? schemas : [];
  return {
    variants: [first, ...rest],
    nullable: first === ANY || schemas.some((schema) => valuesOf(schema)?.includes(null)),
    title: textIn(own.title),
    description: textIn(own.description ?? only?.description),
    default: 'default' in own ? own.default : only?.default,
    limits: only ? limitsOf(only) : [],
    files: filesTakenBy(given, root),
  };
}
