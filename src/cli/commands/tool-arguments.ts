import { fileIdIn, filesTakenBy } from '../../common/file-values';
import { isObject } from '../../common/is-object';
import { alternatives } from '../../common/schema-reference';
import { LocalFile } from '../client/form-body';
import { UsageError } from '../errors';
import { type Assignment, jsonIn, parseAssignment, requireJson } from './assignments';

export type Schema = Record<string, unknown>;

export interface Tool {
  readonly name: string;
  readonly description?: string;
  /** Unknown while its upload is not served. */
  readonly inputSchema?: Schema;
}

/**
 * Each returns undefined for text that is not of its type. String comes last, as it accepts
 * anything.
 */
const READERS: Record<string, (text: string) => unknown> = {
  integer: (text) => (/^[+-]?\d+$/.test(text) ? jsonIn(BigInt(text).toString()) : undefined),
  number: (text) =>
    READERS.integer?.(text) ??
    (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text))
      ? (jsonIn(text) ?? Number(text))
      : undefined),
  boolean: (text) =>
    /^(true|yes|1)$/i.test(text) ? true : /^(false|no|0)$/i.test(text) ? false : undefined,
  object: (text) => (/^\s*\{/.test(text) ? jsonIn(text) : undefined),
  array: (text) => (/^\s*\[/.test(text) ? jsonIn(text) : undefined),
  string: (text) => text,
  null: (text) => (text === 'null' ? null : undefined),
};

/** The JSON types that a schema allows; none where it allows any. */
export function typesOf(schema: unknown, root: Schema): string[] {
  const each = alternatives(schema, root).map(({ type, enum: choices, const: only }) =>
    type === undefined
      ? [choices ?? only ?? []].flat().map((choice) => (choice === null ? 'null' : typeof choice))
      : [type].flat().map(String),
  );
  return each.some((types) => types.length === 0) ? [] : [...new Set(each.flat())];
}

function read(text: string, types: readonly string[]): unknown {
  if (types.length === 0) return [jsonIn(text), text].find((value) => value !== undefined);
  return Object.entries(READERS)
    .filter(([type]) => types.includes(type))
    .map(([, reader]) => reader(text))
    .find((value) => value !== undefined);
}

function valueOf(assignment: Assignment, types: readonly string[]): unknown {
  const { name, text, isJson } = assignment;
  const value = isJson ? requireJson(assignment) : read(text, types);
  if (value !== undefined) return value;
  const asJson = types.includes('object') || types.includes('array') ? ', as JSON' : '';
  throw new UsageError(
    `${name} must be of type ${types.join(' or ')}${asJson}, but is ${JSON.stringify(text)}.`,
  );
}

/** Returns undefined if the argument should be parsed like any other parameter. */
function fileOf({ name, text, isJson }: Assignment, types: readonly string[]): unknown {
  if (isJson) return undefined;
  if (/^@./s.test(text)) return new LocalFile(text.slice(1));
  if (fileIdIn(text) || text.startsWith('data:')) return text;
  if (read(text, types) !== undefined || /^\s*[[{]/.test(text)) return undefined;
  throw new UsageError(
    `${name} takes a file. To send one of yours, write ${name}=@${text || 'FILE'}`,
  );
}

function parameterValue(
  given: [Assignment, ...Assignment[]],
  schema: unknown,
  root: Schema,
): unknown {
  const [first] = given;
  const types = typesOf(schema, root);
  const list = alternatives(schema, root).find(({ type }) => [type].flat().includes('array'));
  const files = filesTakenBy(schema, root);
  const file = files && given.length === 1 ? fileOf(first, types) : undefined;
  if (file !== undefined) return files === 'list' ? [file] : file;
  if (given.length === 1) {
    const isItem =
      list && !first.isJson && read(first.text, types) === undefined && !/^\s*\[/.test(first.text);
    if (!isItem) return valueOf(first, types);
  }
  if (!list)
    throw new UsageError(`${first.name} is given ${given.length} times, but is not a list.`);
  const itemTypes = typesOf(list.items, root);
  return given.map((item) => (files && fileOf(item, itemTypes)) ?? valueOf(item, itemTypes));
}

export function parametersOf({ properties }: Schema): Schema {
  return isObject(properties) ? properties : {};
}

/** The arguments that `name=value` words stand for, typed by the tool's input schema. */
export function toolArguments(words: readonly string[], schema: Schema): Record<string, unknown> {
  const parameters = parametersOf(schema);
  const byName = new Map<string, [Assignment, ...Assignment[]]>();
  for (const assignment of words.map(parseAssignment)) {
    const earlier = byName.get(assignment.name);
    byName.set(assignment.name, earlier ? [...earlier, assignment] : [assignment]);
  }
  return Object.fromEntries(
    [...byName].map(([name, given]) => {
      const isDeclared = Object.hasOwn(parameters, name);
      if (!isDeclared && !schema.additionalProperties && !given[0].isJson) {
        const known = Object.keys(parameters).join(', ') || 'none';
        throw new UsageError(
          `The tool has no parameter ${JSON.stringify(name)}. It has: ${known}.`,
        );
      }
      return [
        name,
        parameterValue(given, isDeclared ? parameters[name] : schema.additionalProperties, schema),
      ];
    }),
  );
}
