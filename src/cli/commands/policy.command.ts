import type { Command } from 'commander';
import { path } from '../../common/rest-client';
import { parseName } from '../option-parsers';
import { type Cell, table } from '../terminal/table';
import { asClient, type Context } from './client-command';
import { editPolicy, type PolicyFields } from './policy-edits';

export function registerPolicy(program: Command): void {
  const command = program
    .command('policy')
    .description("show an upload's policy, or set some of its fields")
    .argument('<name>', 'the upload', parseName)
    .argument('[fields...]', 'field=value or env.NAME=value; with no value, the default')
    .option('--reset', 'start from the default policy');
  asClient(
    command,
    [
      'mcp-box policy report',
      'mcp-box policy report network=api.example.com,db:5432 secrets=API_TOKEN',
      'mcp-box policy report env.REGION=eu memory=2GiB timeout=',
      `mcp-box policy restart grants='[{"tools": ["run"], "hosts": ["web-*"]}]'`,
    ],
    policy,
  );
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
      patient: true,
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
