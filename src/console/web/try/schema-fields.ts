import { attempt } from '../../../common/attempt';
import { filesTakenBy, JSON_FIELD } from '../../../common/file-values';
import { isObject } from '../../../common/is-object';
import { referredTo, type Schema } from '../../../common/schema-reference';

export interface SchemaField {
  readonly name: string;
  /** How its text becomes JSON: `lines` is a list of strings, and `any` is JSON or else a string. */
  readonly kind: 'text' | 'number' | 'choice' | 'lines' | 'json' | 'any' | 'file' | 'files';
  /** For people. */
  readonly type: string;
  readonly required: boolean;
  readonly description?: string;
  /** The default, as it would be typed. */
  readonly fallback?: string;
  /** Each as JSON, with its label. */
  readonly choices?: readonly (readonly [string, string])[];
}

const MAX_INDIRECTIONS = 10;

/** Follows references, and sees through "this, or null". */
function resolved(given: unknown, root: Schema, depth = 0): Schema {
  if (!isObject(given) || depth > MAX_INDIRECTIONS) return {};
  const { $ref, anyOf, oneOf, allOf, ...own } = given;
  if (typeof $ref === 'string')
    return { ...resolved(referredTo($ref, root), root, depth + 1), ...own };
  const members = [anyOf ?? oneOf ?? allOf ?? []]
    .flat()
    .filter((member) => !isObject(member) || member.type !== 'null');
  return members.length === 1 ? { ...resolved(members[0], root, depth + 1), ...own } : own;
}

function typed(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function shapeOf(schema: Schema, root: Schema): Pick<SchemaField, 'kind' | 'type' | 'choices'> {
  const files = filesTakenBy(schema, root);
  if (files === 'one') return { kind: 'file', type: 'file' };
  if (files === 'list') return { kind: 'files', type: 'files' };
  const types = [schema.type].flat().filter((each) => each !== 'null');
  const type = types.length === 1 && typeof types[0] === 'string' ? types[0] : '';
  const values =
    'const' in schema ? [schema.const] : (schema.enum ?? (type === 'boolean' && [true, false]));
  if (Array.isArray(values)) {
    const choices = values.map((value) => [JSON.stringify(value), typed(value)] as const);
    return { kind: 'choice', type, choices };
  }
  if (type === 'string') return { kind: 'text', type };
  if (type === 'integer' || type === 'number') return { kind: 'number', type };
  if (type === 'array' && resolved(schema.items, root).type === 'string')
    return { kind: 'lines', type: 'one on each line' };
  return type ? { kind: 'json', type: `JSON ${type}` } : { kind: 'any', type: 'JSON or text' };
}

function fallbackOf({ default: value }: Schema, kind: SchemaField['kind']): string | undefined {
  if (value === undefined || value === null) return undefined;
  return kind === 'lines' && Array.isArray(value) ? value.join('\n') : typed(value);
}

/** A field for each parameter of a tool's input schema. */
export function fieldsOf(root: Schema): SchemaField[] {
  const { properties, required } = resolved(root, root);
  return Object.entries(isObject(properties) ? properties : {}).map(([name, property]) => {
    const schema = resolved(property, root);
    const shape = shapeOf(schema, root);
    return {
      name,
      ...shape,
      required: Array.isArray(required) && required.includes(name),
      description: typeof schema.description === 'string' ? schema.description : undefined,
      fallback: fallbackOf(schema, shape.kind),
    };
  });
}

function jsonOf({ name, kind }: SchemaField, text: string): string {
  if (kind === 'text') return JSON.stringify(text);
  if (kind === 'lines') return JSON.stringify(text.split('\n').filter((line) => line !== ''));
  if (attempt((): unknown => JSON.parse(text)) !== undefined) return text;
  if (kind === 'any') return JSON.stringify(text);
  if (kind === 'number' && text.trim() && Number.isFinite(Number(text)))
    return String(Number(text));
  const expected = kind === 'number' ? 'a number' : 'JSON, such as {"a": 1} or [1, 2]';
  throw new Error(`${name} must be ${expected}, not ${JSON.stringify(text)}.`);
}

export function takesFiles({ kind }: SchemaField): boolean {
  return kind === 'file' || kind === 'files';
}

/** The arguments as JSON, joined from what was typed so that a long integer keeps its digits. */
export function argumentsOf(
  fields: readonly SchemaField[],
  texts: ReadonlyMap<string, string>,
): string {
  const members = fields.flatMap((field) => {
    const text = texts.get(field.name) ?? '';
    if ((text === '' && !field.required) || takesFiles(field)) return [];
    return `${JSON.stringify(field.name)}:${jsonOf(field, text)}`;
  });
  return `{${members.join(',')}}`;
}

/** The body of a call: the JSON alone, or a form with that and the chosen files. */
export function bodyOf(
  json: string,
  chosen: ReadonlyMap<string, readonly File[]>,
): string | FormData {
  if (chosen.size === 0) return json;
  const form = new FormData();
  form.append(JSON_FIELD, json);
  for (const [name, files] of chosen) for (const file of files) form.append(name, file);
  return form;
}
