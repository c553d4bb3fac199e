import type { Tool } from '@modelcontextprotocol/server';
import { escaped, type Term, TermLists } from './term-list';

interface Schema {
  readonly type?: string | string[];
  readonly enum?: unknown[];
  readonly anyOf?: Schema[];
  readonly items?: Schema;
  readonly properties?: Record<string, Schema>;
  readonly required?: string[];
  readonly default?: unknown;
  readonly description?: string;
}

const HINTS = {
  readOnlyHint: 'read-only',
  destructiveHint: 'destructive',
  idempotentHint: 'idempotent',
  openWorldHint: 'open-world',
} as const;

/** A result with fewer fields is quicker to read again than to look up. */
const MIN_SHARED_FIELDS = 5;

/** By tool, the fields of the results that the page has listed so far. */
type Results = Map<string, string[]>;

/** The text of `docs/reference/built-in-tools.md`, before Prettier formats it. */
export function toolReference(tools: readonly Tool[]): string {
  const lists = new TermLists();
  const results: Results = new Map();
  return [
    '<!-- Generated from the built server by `npm run docs`. -->',
    '# Built-in tools',
    'A parameter is a string unless it shows another type. It is required unless it has a default ' +
      '(`name=default`) or is marked optional. Results list the fields of `structuredContent`, where `...start` stands for ' +
      "all fields of the result of `start`. The tool's MCP hints follow its result.",
    ...tools.flatMap((tool) => section(tool, lists, results)),
  ].join('\n\n');
}

function section(tool: Tool, lists: TermLists, results: Results): string[] {
  const { name, description = '', annotations, inputSchema } = tool;
  const hints = Object.entries(HINTS)
    .filter(([key]) => annotations?.[key as keyof typeof HINTS])
    .map(([, word]) => word);
  const { properties = {}, required = [] } = inputSchema as Schema;
  const parameters = Object.entries(properties).map(([key, schema]) =>
    parameter(key, schema, required.includes(key)),
  );
  const output = tool.outputSchema as Schema | undefined;
  const result = output ? `\`${shape(output, results)}\`` : 'text';
  const fields = fieldsOf(output ?? {}, new Map());
  if (fields.length >= MIN_SHARED_FIELDS) results.set(name, fields);
  return [
    `## \`${name}\``,
    escaped(description),
    lists.list(name, parameters),
    `Returns ${result}${hints.length > 0 ? ` (${hints.join(', ')})` : ''}.`,
  ];
}

function parameter(name: string, schema: Schema, isRequired: boolean): Term {
  const hasDefault = 'default' in schema;
  const fallback = hasDefault ? `=${JSON.stringify(schema.default)}` : '';
  // A default of null already shows that null is allowed.
  const types = typesOf(schema).filter((type) => type !== 'null' || schema.default !== null);
  const notes = [
    ...(types.join() === 'string' ? [] : [types.join(' or ')]),
    ...(isRequired || hasDefault ? [] : ['optional']),
  ];
  const term = `\`${name}${fallback}\`${notes.length > 0 ? ` (${notes.join(', ')})` : ''}`;
  return { name, text: schema.description ? `${term}: ${escaped(schema.description)}` : term };
}

function typesOf({ type = [], enum: choices, anyOf, items }: Schema): string[] {
  if (choices) return choices.map((choice) => `\`${JSON.stringify(choice)}\``);
  if (anyOf) return anyOf.flatMap(typesOf);
  return items ? [`list of ${typesOf(items).join(' or ')}`] : [type].flat();
}

/** The names of the fields, nested as they are in the value. */
function shape(schema: Schema, results: Results): string {
  const { items, properties, anyOf } = schema;
  if (items) return `[${shape(items, results)}]`;
  if (!properties) return anyOf?.map((each) => shape(each, results)).join('') ?? '';
  const fields = fieldsOf(schema, results);
  const [tool, shared = []] =
    [...results].find(([, earlier]) => earlier.every((field) => fields.includes(field))) ?? [];
  const own = fields.filter((field) => !shared.includes(field));
  return `{${[...(tool ? [`...${tool}`] : []), ...own].join(', ')}}`;
}

function fieldsOf({ properties = {} }: Schema, results: Results): string[] {
  return Object.entries(properties).map(([name, field]) =>
    [name, shape(field, results)].filter(Boolean).join(': '),
  );
}
