import { localTime } from '../../common/local-time';
import { path } from '../../common/rest-client';
import type { SecretSummary } from '../../secrets/secret.dto';
import type { BoxCommand, Context } from '../box-command';
import { UsageError } from '../errors';
import { readInput, SELF, STANDARD_STREAM } from '../invocation';
import { parseName } from '../option-parsers';
import { oneLine } from '../terminal/plain-text';
import { promptHidden } from '../terminal/prompt';

export function registerSecrets(program: BoxCommand): void {
  const secrets = program
    .command('secrets')
    .description('list, set and remove secrets')
    .examples('mcp-box secrets set API_TOKEN', 'mcp-box policy report secrets=API_TOKEN');
  const onSecret = (name: string, description: string): BoxCommand =>
    secrets
      .command(name)
      .description(description)
      .argument('<name>', 'the environment variable that tools read it from', parseName);

  secrets
    .command('ls', { isDefault: true })
    .description('list the names of the secrets')
    .examples('mcp-box secrets ls')
    .clientAction(list);
  onSecret('set', 'set a secret from the standard input, or at a prompt')
    .allowExcessArguments()
    .examples('mcp-box secrets set API_TOKEN', 'mcp-box secrets set TLS_KEY < key.pem')
    .clientAction(set);
  onSecret('rm', 'remove a secret that no policy uses')
    .examples('mcp-box secrets rm API_TOKEN')
    .clientAction(remove);
}

async function list({ api, output }: Context): Promise<void> {
  output.list(
    await api.list<SecretSummary>('/secrets'),
    {
      NAME: ({ name }) => name,
      UPDATED: ({ updated_at }) => localTime(updated_at),
      'USED BY': ({ used_by }) => used_by.join(', ') || '-',
    },
    `No secrets yet. Set one: ${SELF} secrets set NAME`,
  );
}

async function set(
  { api, output }: Context,
  name: string,
  _options: object,
  { args }: BoxCommand,
): Promise<void> {
  if (args.length > 1 || name.includes('=')) {
    throw new UsageError(
      "Give only the name, then type or pipe in the value: an argument would stay in your shell's history.",
    );
  }
  await api.send('PUT', path`/secrets/${name}`, { body: await readValue(name) });
  output.say({ set: name }, `Set ${name}. An upload gets it once its policy names it.`);
}

async function readValue(name: string): Promise<Buffer> {
  const value = process.stdin.isTTY
    ? Buffer.from((await promptHidden(`Value of ${oneLine(name)} (not shown): `)) ?? '')
    : await readInput(STANDARD_STREAM);
  if (value.length === 0) throw new UsageError(`No value was given, so ${name} is unchanged.`);
  return value;
}

async function remove({ api, output }: Context, name: string): Promise<void> {
  await api.send('DELETE', path`/secrets/${name}`);
  output.say({ removed: name }, `Removed ${name}.`);
}
