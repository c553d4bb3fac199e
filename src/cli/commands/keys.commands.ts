import { InvalidArgumentError } from 'commander';
import type { KeyResponse, NewKeyResponse } from '../../access/keys/key.dto';
import type { KeyRights } from '../../catalogue/rights/rights.dto';
import { localTime } from '../../common/local-time';
import { path } from '../../common/rest-client';
import type { BoxCommand, Context } from '../box-command';
import type { Api } from '../client/api';
import { UsageError } from '../errors';
import { SELF } from '../invocation';
import { parseList, parseName, timeParser } from '../option-parsers';
import { note } from '../terminal/output';
import { table } from '../terminal/table';
import {
  addRightsOptions,
  describeRoute,
  needsTools,
  rightsBody,
  type RightsOptions,
} from './rights-options';

interface KeyOptions extends RightsOptions {
  readonly name?: string;
  readonly roles?: string[];
  readonly expires?: string;
}

export function registerKeys(program: BoxCommand): void {
  const keys = program
    .command('keys')
    .description('list, create, change, rotate and revoke keys')
    .examples("mcp-box keys create laptop --tools '*'");
  const aboutOne = (name: string, description: string): BoxCommand =>
    keys.command(name).description(description).argument('<key>', 'its id or its name', parseName);
  keys
    .command('ls', { isDefault: true })
    .description('list the keys')
    .examples('mcp-box keys ls')
    .clientAction(list);
  addKeyOptions(keys.command('create'))
    .description('create a key and print it; it cannot be shown again')
    .argument('<name>', 'who or what it is for', parseName)
    .examples(
      "mcp-box keys create agent --tools 'report_*,restart' --expires 30d",
      'mcp-box keys create on-call --roles reader,operator',
      "KEY=$(mcp-box keys create ci --tools 'billing*' --scopes deploy)",
    )
    .clientAction(create);
  addKeyOptions(aboutOne('update', 'change a key; each option replaces that field'))
    .option('--name <name>', 'its new name', parseName)
    .examples(
      "mcp-box keys update agent --roles operator --tools ''",
      'mcp-box keys update agent --expires never',
    )
    .clientAction(update);
  aboutOne('rotate', 'give a key a new secret and print it')
    .option(
      '--overlap <span>',
      'how long the old secret keeps working, such as 1h; by default it stops at once',
      parseSeconds,
    )
    .examples('KEY=$(mcp-box keys rotate agent --overlap 1h)')
    .clientAction(rotate);
  aboutOne('can', 'show what a key can do, and which role or runbook allows it')
    .examples('mcp-box keys can agent')
    .clientAction(can);
  aboutOne('revoke', 'revoke a key and cancel its calls')
    .examples('mcp-box keys revoke agent')
    .clientAction(revoke);
}

function addKeyOptions(command: BoxCommand): BoxCommand {
  const parseExpiry = (text: string): string => (text === 'never' ? text : timeParser(1)(text));
  return addRightsOptions(command)
    .option('--roles <names>', 'its roles, comma-separated', parseList)
    .option('--expires <time>', 'a time, a duration such as 30d, or "never"', parseExpiry);
}

function parseSeconds(text: string): number {
  if (text === '0') return 0;
  if (/^\d{1,7}[smhd]$/.test(text)) return Date.parse(timeParser(1, () => 0)(text)) / 1000;
  throw new InvalidArgumentError('Expected a duration such as 90s, 15m, 2h or 7d.');
}

function bodyOf(options: KeyOptions): object {
  const { name, roles, expires } = options;
  return { name, ...rightsBody(options), roles, expires_at: expires === 'never' ? null : expires };
}

async function list({ api, output }: Context): Promise<void> {
  output.list(
    await api.list<KeyResponse>('/keys'),
    {
      ID: ({ id }) => id,
      NAME: ({ name }) => name,
      SCOPES: ({ scopes }) => scopes.join(','),
      EXPIRES: ({ expires_at }) => (expires_at ? localTime(expires_at) : 'never'),
      'LAST USED': ({ last_used_at }) => (last_used_at ? localTime(last_used_at) : '-'),
      // An older server sends no roles.
      ROLES: ({ roles = [] }) => roles.join(',') || '-',
      HOSTS: ({ hosts, tools }) => (tools.length > 0 && hosts.join(',')) || '-',
      TOOLS: ({ tools }) => tools.join(',') || '-',
    },
    `No keys yet, besides the admin key. Make one: ${SELF} keys create NAME --tools '*'`,
  );
}

async function create({ api, output }: Context, name: string, options: KeyOptions): Promise<void> {
  if (needsTools(options) && !options.roles?.length) {
    throw new UsageError(
      "Say what the key may call, such as --tools 'restart,report_*'; '*' is everything. Or give it --roles.",
    );
  }
  const body = bodyOf({ ...options, name });
  const created = await api.send<NewKeyResponse>('POST', '/keys', { body });
  printSecret(output, created, `Created ${name} (${created.id}).`);
}

/** In `KEY=$(…)` the person sees only the note, so it must not announce a secret. */
function printSecret(output: Context['output'], key: NewKeyResponse, done: string): void {
  if (!output.json)
    note(process.stdout.isTTY ? `${done} The new secret is shown this once:` : done);
  output.say(key, key.key);
}

async function update({ api, output }: Context, given: string, options: KeyOptions): Promise<void> {
  const body = bodyOf(options);
  if (Object.values(body).every((value) => value === undefined))
    throw new UsageError('Say what to change, such as --roles operator or --expires 30d.');
  const { id } = await findKey(api, given);
  const key = await api.send<KeyResponse>('PATCH', path`/keys/${id}`, { body });
  output.say(key, `Updated ${key.name} (${id}).`);
}

async function rotate(
  { api, output }: Context,
  given: string,
  { overlap }: { overlap?: number },
): Promise<void> {
  const { id } = await findKey(api, given);
  const key = await api.send<NewKeyResponse>('POST', path`/keys/${id}/rotate`, {
    body: { overlap },
  });
  const old = key.overlap_ends_at
    ? `works until ${localTime(key.overlap_ends_at)}`
    : 'no longer works';
  printSecret(output, key, `Rotated ${key.name} (${id}). The old secret ${old}.`);
}

async function can({ api, output }: Context, given: string): Promise<void> {
  const { id } = await findKey(api, given);
  const rights = await api.send<KeyRights>('GET', path`/keys/${id}/rights`);
  if (rights.expired) note('This key has expired, so it can do none of this now.', 'yellow');
  output.show(rights, () => describeRights(rights));
}

function describeRights(rights: KeyRights): string {
  const { id, name, roles, scopes, rate_limit, tools, prompts, resources, deploys } = rights;
  const facts = [
    ['Key', `${name} (${id})`],
    ['Roles', roles.join(', ')],
    ['Scopes', scopes.join(', ')],
    ['Rate limit', rate_limit === null ? '' : `${rate_limit} calls a minute`],
    ['Deploys', deploys.map(({ uploads }) => uploads.join(',')).join('; ')],
    ['Prompts', prompts.join(', ')],
    ['Resources', resources.join(', ')],
  ].filter(([, value]) => value);
  const heading = ['TOOL', 'HOSTS', 'ALLOWED BY'].map((text) => ({ text, style: 'bold' as const }));
  const rows = tools.flatMap(({ name, routes }) =>
    routes.map((route) => [name, route.hosts?.join(',') ?? '-', describeRoute(route, 'the key')]),
  );
  return `${table(facts)}\n\n${rows.length > 0 ? table([heading, ...rows]) : 'It can call no tool.'}`;
}

async function revoke({ api, output }: Context, given: string): Promise<void> {
  const key = await findKey(api, given);
  await api.send('DELETE', path`/keys/${key.id}`);
  output.say({ revoked: key.id }, `Revoked ${key.name} (${key.id}).`);
}

async function findKey(api: Api, given: string): Promise<KeyResponse> {
  const keys = await api.list<KeyResponse>('/keys');
  const byId = keys.filter(({ id }) => id === given);
  const found = byId.length > 0 ? byId : keys.filter(({ name }) => name === given);
  const [key] = found;
  if (!key) throw new Error(`No key has the id or the name "${given}". See: ${SELF} keys ls`);
  if (found.length === 1) return key;
  throw new Error(
    `${found.length} keys are named "${given}". Give one of their ids: ${found.map(({ id }) => id).join(', ')}.`,
  );
}
