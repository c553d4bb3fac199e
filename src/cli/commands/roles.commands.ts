import type { RoleResponse } from '../../access/roles/role.dto';
import type { Route, WhoCan } from '../../catalogue/rights/rights.dto';
import { path } from '../../common/rest-client';
import type { BoxCommand, Context } from '../box-command';
import { UsageError } from '../errors';
import { SELF } from '../invocation';
import { parseName } from '../option-parsers';
import { plain } from '../terminal/plain-text';
import { table } from '../terminal/table';
import {
  addRightsOptions,
  describeRoute,
  needsTools,
  rightsBody,
  type RightsOptions,
} from './rights-options';

export function registerRoles(program: BoxCommand): void {
  const roles = program
    .command('roles')
    .description('list, set and remove roles')
    .examples("mcp-box roles set reader --tools 'report_*'");
  roles
    .command('ls', { isDefault: true })
    .description('list the roles')
    .examples('mcp-box roles ls')
    .clientAction(list);
  addRightsOptions(roles.command('set'))
    .description('create or replace a role')
    .argument('<name>', "the role's name", parseName)
    .examples("mcp-box roles set staging-shell --tools run --scopes hosts:run --hosts 'staging-*'")
    .clientAction(set);
  roles
    .command('rm')
    .description('remove a role that no key has')
    .argument('<name>', "the role's name", parseName)
    .examples('mcp-box roles rm staging-shell')
    .clientAction(remove);
  program
    .command('who-can')
    .description('list the keys and roles that can run a tool, directly or through runbooks')
    .argument('<tool>', "the tool's name", parseName)
    .argument('[host]', 'an SSH host; by default any', parseName)
    .examples('mcp-box who-can run prod-1', 'mcp-box who-can refund')
    .clientAction(whoCan);
}

async function list({ api, output }: Context): Promise<void> {
  output.list(
    await api.list<RoleResponse>('/roles'),
    {
      NAME: ({ name }) => name,
      KEYS: ({ keys }) => keys.length,
      GROUPS: ({ groups }) => groups.join(',') || '-',
      SCOPES: ({ scopes }) => scopes.join(','),
      RATE: ({ rate_limit }) => rate_limit ?? '-',
      HOSTS: ({ hosts, tools }) => (tools.length > 0 && hosts.join(',')) || '-',
      TOOLS: ({ tools }) => tools.join(',') || '-',
    },
    `No roles yet. Make one: ${SELF} roles set NAME --tools 'report_*'`,
  );
}

async function set({ api, output }: Context, name: string, options: RightsOptions): Promise<void> {
  if (needsTools(options)) {
    throw new UsageError(
      "Say what the role may call, such as --tools 'restart,report_*'; '*' is everything.",
    );
  }
  const role = await api.send<RoleResponse>('PUT', path`/roles/${name}`, {
    body: rightsBody(options),
  });
  output.say(role, `Saved the role ${name}.`);
}

async function remove({ api, output }: Context, name: string): Promise<void> {
  await api.send('DELETE', path`/roles/${name}`);
  output.say({ removed: name }, `Removed the role ${name}.`);
}

async function whoCan({ api, output }: Context, tool: string, host?: string): Promise<void> {
  const answer = await api.send<WhoCan>('GET', '/who-can', { query: { tool, host } });
  output.show(answer, () => describeWhoCan(answer));
}

function describeWhoCan({ tool, host, keys, roles, oauth_scopes }: WhoCan): string {
  const rowsOf = (kind: string, who: string, routes: Route[], own: string): string[][] =>
    routes.map((route) => [kind, who, route.hosts?.join(',') ?? '-', describeRoute(route, own)]);
  const rows = [
    ...keys.flatMap(({ id, name, routes }) => rowsOf('key', `${name} (${id})`, routes, 'the key')),
    ...roles.flatMap(({ name, groups, routes }) => [
      ...rowsOf('role', name, routes, ''),
      ...groups.flatMap((group) => rowsOf('group', group, routes, '')),
    ]),
    ...oauth_scopes.flatMap(({ value, routes }) => rowsOf('token', value, routes, 'its scope')),
  ];
  if (rows.length === 0) return plain(`Nobody: the grants of ${tool} do not reach ${host}.`);
  const heading = ['KIND', 'WHO', 'HOSTS', 'ALLOWED BY'].map((text) => ({
    text,
    style: 'bold' as const,
  }));
  return table([heading, ...rows]);
}
