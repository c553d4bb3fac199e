import type { KeyResponse, NewKeyResponse } from '../../access/keys/key.dto';
import { localTime } from '../../common/local-time';
import { path } from '../../common/rest-client';
import type { BoxCommand, Context } from '../box-command';
import { UsageError } from '../errors';
import { SELF } from '../invocation';
import { parseCount, parseList, parseName, timeParser } from '../option-parsers';
import { note } from '../terminal/output';

interface KeyOptions extends Partial<Record<'tools' | 'hosts' | 'authors' | 'scopes', string[]>> {
  readonly expires?: string;
  readonly rateLimit?: number;
}

export function registerKeys(program: BoxCommand): void {
  const keys = program
    .command('keys')
    .description('list, create and revoke keys')
    .examples("mcp-box keys create laptop --tools '*'");
  keys
    .command('ls', { isDefault: true })
    .description('list the keys')
    .examples('mcp-box keys ls')
    .clientAction(list);
  keys
    .command('create')
    .description('issue a key, and print it this once')
    .argument('<name>', 'who or what it is for', parseName)
    .option(
      '--tools <patterns>',
      'the tools that it may call, comma-separated; "*" is all',
      parseList,
    )
    .option(
      '--scopes <scopes>',
      'besides call: author, deploy, hosts:read, hosts:run, metrics, admin',
      parseList,
    )
    .option('--hosts <patterns>', 'the SSH hosts that it may reach; by default all', parseList)
    .option('--authors <ids>', "whose uploads it reaches, besides the admin's", parseList)
    .option('--expires <time>', 'a time, or a span from now such as 30d', timeParser(1))
    .option('--rate-limit <calls>', 'calls a minute', parseCount)
    .examples(
      "mcp-box keys create agent --tools 'report_*,restart' --expires 30d",
      "KEY=$(mcp-box keys create ci --tools 'billing*' --scopes deploy)",
    )
    .clientAction(create);
  keys
    .command('revoke')
    .description('revoke a key, and end its calls')
    .argument('<key>', 'its id or its name', parseName)
    .examples('mcp-box keys revoke agent')
    .clientAction(revoke);
}

async function list({ api, output }: Context): Promise<void> {
  output.list(
    await api.list<KeyResponse>('/keys'),
    {
      ID: ({ id }) => id,
      NAME: ({ name }) => name,
      SCOPES: ({ scopes }) => scopes.join(','),
      EXPIRES: ({ expires_at }) => (expires_at ? localTime(expires_at) : 'never'),
      HOSTS: ({ hosts }) => hosts.join(',') || '-',
      TOOLS: ({ tools }) => tools.join(',') || '-',
    },
    `No keys yet, besides the admin key. Make one: ${SELF} keys create NAME --tools '*'`,
  );
}

async function create({ api, output }: Context, name: string, options: KeyOptions): Promise<void> {
  const { tools, hosts, authors, scopes, expires, rateLimit } = options;
  if (!tools && !scopes?.includes('admin')) {
    throw new UsageError(
      "Say what the key may call, such as --tools 'restart,report_*'; '*' is everything.",
    );
  }
  const body = { name, tools, hosts, authors, scopes, expires_at: expires, rate_limit: rateLimit };
  const created = await api.send<NewKeyResponse>('POST', '/keys', { body });
  if (!output.json) note(`Created ${name} (${created.id}). Its key is shown this once:`);
  output.say(created, created.key);
}

async function revoke({ api, output }: Context, given: string): Promise<void> {
  const keys = await api.list<KeyResponse>('/keys');
  const byId = keys.filter(({ id }) => id === given);
  const found = byId.length > 0 ? byId : keys.filter(({ name }) => name === given);
  const [key] = found;
  if (!key) throw new Error(`No key has the id or the name "${given}". See: ${SELF} keys ls`);
  if (found.length > 1) {
    throw new Error(
      `${found.length} keys are named "${given}". Give one of their ids: ${found.map(({ id }) => id).join(', ')}.`,
    );
  }
  await api.send('DELETE', path`/keys/${key.id}`);
  output.say({ revoked: key.id }, `Revoked ${key.name} (${key.id}).`);
}
