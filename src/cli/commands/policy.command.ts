import { isObject } from '../../common/is-object';
import { path } from '../../common/rest-client';
import type { PolicyDto } from '../../tools/policy/policy.dto';
import type { BoxCommand, Context } from '../box-command';
import { UsageError } from '../errors';
import { parseList, parseName } from '../option-parsers';
import { type Cell, table } from '../terminal/table';
import { jsonIn, parseAssignment, requireJson } from './assignments';

export function registerPolicy(program: BoxCommand): void {
  program
    .command('policy')
    .description("show an upload's policy, or set some of its fields")
    .argument('<name>', 'the upload', parseName)
    .argument('[fields...]', 'field=value or env.NAME=value; an empty value restores the default')
    .option('--reset', 'start from the default policy')
    .examples(
      'mcp-box policy report',
      'mcp-box policy report network=api.example.com,db:5432 secrets=API_TOKEN',
      'mcp-box policy report env.REGION=eu memory=2GiB timeout=',
      'mcp-box policy report mounts=/srv/sales:/mnt/sales,/srv/reports:/mnt/reports:rw',
      `mcp-box policy restart grants='[{"tools": ["run"], "hosts": ["web-*"]}]'`,
    )
    .clientAction(policy);
}

async function policy(
  { api, output }: Context,
  name: string,
  edits: string[],
  { reset }: { reset?: boolean },
): Promise<void> {
  const route = path`/tools/${name}/policy`;
  let fields = reset ? {} : await api.get<PolicyFields>(route);
  if (reset || edits.length > 0) {
    fields = await api.send<PolicyFields>('PUT', route, {
      body: editPolicy(fields, edits),
      noTimeout: true,
    });
  }
  output.show(fields, () =>
    table(Object.entries(fields).map(([field, value]) => [field, cellOf(value)])),
  );
}

function cellOf(value: unknown): Cell {
  if (value === null) return { text: "the server's setting", style: 'dim' };
  return typeof value === 'string' ? value : JSON.stringify(value);
}

export type PolicyFields = Record<string, unknown>;

const scalar = (text: string): unknown => jsonIn(text) ?? text;
const list = (text: string): unknown => (text.startsWith('[') ? scalar(text) : parseList(text));

/** `SOURCE:TARGET`, with `:rw` for a writable one. */
function mountOf(text: string): object {
  const [, source, target, mode] = /^([^:]+):([^:]+)(?::(ro|rw))?$/.exec(text) ?? [];
  if (target !== undefined) return { source, target, writable: mode === 'rw' };
  throw new UsageError(
    `Write a mount as SOURCE:TARGET or SOURCE:TARGET:rw, not ${JSON.stringify(text)}.`,
  );
}

/** How each field is parsed. The server validates the values. */
const FIELDS = {
  network: (text) => (text === 'public' || text === 'none' ? text : list(text)),
  secrets: list,
  env: scalar,
  timeout: scalar,
  background: scalar,
  memory: scalar,
  workers: scalar,
  isolation: scalar,
  disk: scalar,
  grants: scalar,
  mounts: (text) => (text.startsWith('[') ? scalar(text) : parseList(text).map(mountOf)),
} satisfies Record<keyof PolicyDto, (text: string) => unknown>;

function withEntry(object: unknown, name: string, value: unknown): PolicyFields {
  const others = Object.entries(isObject(object) ? object : {}).filter(([key]) => key !== name);
  return Object.fromEntries(value === undefined ? others : [...others, [name, value]]);
}

function applyEdit(policy: PolicyFields, word: string): PolicyFields {
  if (/^\s*\{/.test(word))
    return { ...policy, ...(requireJson({ name: 'The policy', text: word }) as object) };
  const assignment = parseAssignment(word);
  const { name, text, isJson } = assignment;
  const valueBy = (read: (text: string) => unknown): unknown =>
    isJson ? requireJson(assignment) : text === '' ? undefined : read(text);
  if (name.startsWith('env.'))
    return { ...policy, env: withEntry(policy.env, name.slice(4), valueBy(String)) };
  if (Object.hasOwn(FIELDS, name))
    return withEntry(policy, name, valueBy(FIELDS[name as keyof PolicyDto]));
  throw new UsageError(
    `A policy has no field ${JSON.stringify(name)}. It has: ${Object.keys(FIELDS).join(', ')}.`,
  );
}

/** An edit is `field=value`, `env.NAME=value` or a JSON object. No value gives back the default. */
export function editPolicy(policy: PolicyFields, edits: readonly string[]): PolicyFields {
  return edits.reduce(applyEdit, policy);
}
