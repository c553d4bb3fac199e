import type { Tool } from '@modelcontextprotocol/server';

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
  openWorldHint: 'open world',
} as const;

/** The text of `docs/reference/built-in-tools.md`, before Prettier aligns its tables. */
export function toolReference(tools: readonly Tool[]): string {
  return [
    '<!-- Generated from the built server by `npm run docs`. -->',
    '# Built-in tools',
    'As a client lists them. A result that is a list or a ' +
      'single value stands under `result` in `structuredContent`.',
    ...tools.flatMap(section),
  ].join('\n\n');
}

function section({
  name,
  description = '',
  annotations,
  inputSchema,
  outputSchema,
}: Tool): string[] {
  const hints = Object.entries(HINTS).filter(([key]) => annotations?.[key as keyof typeof HINTS]);
  const { properties = {}, required = [] } = inputSchema as Schema;
  const rows = Object.entries(properties).map(([key, schema]) =>
    parameterRow(key, schema, required.includes(key)),
  );
  const table = ['| Parameter | Type | Default | Meaning |', '| --- | --- | --- | --- |', ...rows];
  return [
    `## \`${name}\``,
    escaped(description),
    rows.length > 0 ? table.join('\n') : 'No parameters.',
    `Result: ${outputSchema ? `\`${shape(outputSchema as Schema)}\`` : 'markdown'}`,
    `Hints: ${hints.map(([, words]) => words).join(', ') || 'none'}.`,
  ];
}

function parameterRow(name: string, schema: Schema, isRequired: boolean): string {
  const fallback =
    'default' in schema ? `\`${JSON.stringify(schema.default)}\`` : isRequired ? 'required' : '';
  return `| \`${name}\` | ${typeOf(schema)} | ${fallback} | ${escaped(schema.description ?? '')} |`;
}

function typeOf({ type, enum: choices, anyOf, items }: Schema): string {
  if (choices) return choices.map((choice) => `\`${JSON.stringify(choice)}\``).join(', ');
  if (anyOf) return anyOf.map(typeOf).join(' or ');
  return items ? `list of ${typeOf(items)}` : [type].flat().join(' or ');
}

/** The names of the fields, nested as they are in the value. */
function shape({ items, properties, anyOf }: Schema): string {
  if (items) return `[${shape(items)}]`;
  if (!properties) return anyOf?.map(shape).join('') ?? '';
  const fields = Object.entries(properties).map(([name, field]) =>
    [name, shape(field)].filter(Boolean).join(': '),
  );
  return `{${fields.join(', ')}}`;
}

function escaped(text: string): string {
  return text.replace(/[|<*]/g, '\\$&');
}
