import type { Approval, NamedRule } from '../../calls/approvals/approval.dto';
import { localTime } from '../../common/local-time';
import { path } from '../../common/rest-client';
import type { BoxCommand, Context } from '../box-command';
import { SELF } from '../invocation';
import { parseCount, parseList, parseName } from '../option-parsers';
import { indented, safeJson } from '../terminal/plain-text';
import { type Cell, table } from '../terminal/table';

interface RuleOptions extends Partial<
  Record<'tools' | 'hosts' | 'roles' | 'exemptRoles', string[]>
> {
  readonly expiresIn?: number;
}

export function registerApprovals(program: BoxCommand): void {
  const approvals = program
    .command('approvals')
    .description('list, approve and deny the calls that need approval')
    .examples('mcp-box approvals', 'mcp-box approvals show ID', 'mcp-box approvals approve ID');
  const onCall = (name: string, description: string): BoxCommand =>
    approvals
      .command(name)
      .description(description)
      .argument('<id>', 'its id', parseName)
      .examples(`mcp-box approvals ${name} ID`);

  approvals
    .command('ls', { isDefault: true })
    .description('list the calls that are waiting for approval')
    .option('--all', 'also those that have been decided')
    .examples('mcp-box approvals ls --all')
    .clientAction(list);
  onCall('show', 'print a call with its full arguments and its hosts').clientAction(
    async ({ api, output }, id: string) => {
      const approval = await api.get<Approval>(path`/approvals/${id}`);
      output.show(approval, () => describe(approval));
    },
  );
  for (const [verb, description] of [
    ['approve', "let someone else's call run once"],
    ['deny', 'refuse a call'],
  ] as const) {
    onCall(verb, description)
      .option('--reason <text>', 'shown to the caller and kept in the audit trail')
      .clientAction(async ({ api, output }, id: string, { reason }: { reason?: string }) => {
        const approval = await api.send<Approval>('POST', path`/approvals/${id}/${verb}`, {
          body: { reason },
        });
        output.say(
          approval,
          `The call of ${approval.tool} by ${callerOf(approval)} is ${approval.status}.`,
        );
      });
  }
  registerRules(program);
}

function registerRules(program: BoxCommand): void {
  const rules = program
    .command('approval-rules')
    .description('list, set and remove the rules that say which calls need approval')
    .examples("mcp-box approval-rules set production --tools run,restart --hosts 'prod-*'");
  rules
    .command('ls', { isDefault: true })
    .description('list the rules')
    .examples('mcp-box approval-rules ls')
    .clientAction(listRules);
  rules
    .command('set')
    .description('add or replace a rule')
    .argument('<name>', 'the rule', parseName)
    .requiredOption('--tools <patterns>', 'the tools that it covers, comma-separated', parseList)
    .option(
      '--hosts <patterns>',
      'only calls for these SSH hosts; by default every call',
      parseList,
    )
    .option('--roles <names>', 'only callers who have one of these roles', parseList)
    .option('--exempt-roles <names>', 'exempt callers who have one of these roles', parseList)
    .option('--expires-in <seconds>', 'how long a call waits for approval', parseCount)
    .examples(
      "mcp-box approval-rules set production --tools '*' --hosts 'prod-*' --exempt-roles on-call",
    )
    .clientAction(async ({ api, output }, name: string, options: RuleOptions) => {
      const { tools, hosts, roles, exemptRoles: exempt_roles, expiresIn: expires_in } = options;
      const body = { tools, hosts, roles, exempt_roles, expires_in };
      output.say(await api.send('PUT', path`/approval-rules/${name}`, { body }), `Set ${name}.`);
    });
  rules
    .command('rm')
    .description('remove a rule')
    .argument('<name>', 'the rule', parseName)
    .examples('mcp-box approval-rules rm production')
    .clientAction(async ({ api, output }, name: string) => {
      await api.send('DELETE', path`/approval-rules/${name}`);
      output.say({ removed: name }, `Removed ${name}.`);
    });
}

async function list({ api, output }: Context, { all }: { all?: boolean }): Promise<void> {
  output.list(
    await api.list<Approval>('/approvals', { status: all ? 'all' : undefined }),
    {
      ID: ({ id }) => id,
      ...(all && { STATUS: ({ status }: Approval) => status }),
      ASKED: ({ created_at }) => localTime(created_at),
      CALLER: callerOf,
      TOOL: ({ tool }) => tool,
      HOSTS: ({ hosts }) =>
        [...hosts.slice(0, 3), ...(hosts.length > 3 ? [`+${hosts.length - 3}`] : [])].join(',') ||
        '-',
      ARGUMENTS: (approval) => safeJson(approval.arguments),
    },
    'No call waits for approval.',
  );
}

async function listRules({ api, output }: Context): Promise<void> {
  output.list(
    await api.list<NamedRule>('/approval-rules'),
    {
      NAME: ({ name }) => name,
      HOSTS: ({ hosts }) => hosts?.join(',') ?? 'any or none',
      ROLES: ({ roles }) => roles?.join(',') ?? 'all',
      EXEMPT: ({ exempt_roles }) => exempt_roles?.join(',') || '-',
      TOOLS: ({ tools }) => tools.join(','),
    },
    `No call needs approval. Set a rule: ${SELF} approval-rules set NAME --tools run`,
  );
}

function callerOf({ caller }: Approval): string {
  return caller.name ?? caller.id;
}

function describe(approval: Approval): string {
  const { caller, upload, version, addresses, decided_by } = approval;
  const facts: [string, Cell][] = [
    ['Status', approval.status],
    ['Caller', caller.name ? `${caller.name} (${caller.id})` : caller.id],
    ['Roles', caller.roles?.join(', ') ?? ''],
    ['Tool', approval.tool + (upload ? `, from version ${version} of ${upload}` : '')],
    ['Within', approval.inside ?? ''],
    ...addresses.map(({ alias, address }): [string, Cell] => [
      'Host',
      address ? `${alias} (${address})` : alias,
    ]),
    ['Rules', approval.rules.join(', ')],
    ['Expires', approval.status === 'pending' ? localTime(approval.expires_at) : ''],
    ['Decided by', decided_by?.name ?? decided_by?.id ?? ''],
    ['Reason', approval.reason ?? ''],
  ];
  return [
    table(facts.filter(([, value]) => value !== '')),
    'Arguments',
    indented(safeJson(approval.arguments, 2), 2),
  ].join('\n');
}
