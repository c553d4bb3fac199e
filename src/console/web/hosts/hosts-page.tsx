import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import type { HostOverview } from '../../../hostops/hosts.dto';
import { runBuiltIn, withoutToolAdvice } from '../lib/built-in-tools';
import { reloadQueries, useGet } from '../lib/queries';
import { href } from '../router';
import { ActionButton } from '../ui/action-button';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Empty, toast, ToolsetOff } from '../ui/feedback';
import { Health, pollInterval, Reason } from '../ui/health';
import { PageHead, Tabs } from '../ui/layout';
import { column, type Column, RowAction, RowButton, Table } from '../ui/table';
import { CheckReason } from './check-reason';
import { HostDialog } from './host-dialog';
import { Jobs } from './jobs';
import { TrustDialog } from './trust-dialog';

const TONES = { available: 'good', unavailable: 'bad', unknown: 'plain' } as const;
const ABOUT = 'The machines in the server’s SSH config, and the jobs that run on them.';
const TABS = [
  [href('hosts'), 'Machines'],
  [href('hosts', 'jobs'), 'Jobs'],
] as const;

const NO_HOSTS = (
  <Empty icon="hosts" title="No hosts yet">
    Each <code>Host</code> in the server’s <code>~/.ssh/config</code> appears here. Add one, and an
    agent can run commands and read files on it.
  </Empty>
);

/** The server keeps the result, and the list shows it. */
function testLogin(alias: string): Promise<void> {
  return runBuiltIn('check_hosts', { aliases: [alias], deep: true });
}

/** After a change, the last check no longer tells whether a login works. */
function testInBackground(alias: string): void {
  testLogin(alias).then(reloadQueries, ({ message }: Error) =>
    toast(`The login to ${alias} was not tested. ${message}`),
  );
}

async function remove({ alias, host }: HostOverview, all: readonly HostOverview[]): Promise<void> {
  // Aliases of one address share a host key, and the others could not log in without it.
  const sharing = all.find(
    ({ alias: name, host: other }) =>
      name !== alias && other?.hostname === host?.hostname && other?.port === host?.port,
  );
  const key = sharing ? `Its host key is kept for ${sharing.alias}.` : 'Its host key is forgotten.';
  const text = `Agents can no longer use it. ${key} Nothing changes on the machine itself.`;
  if (await confirm({ title: `Remove ${alias}?`, text, verb: 'Remove' }))
    await runBuiltIn('remove_host', { alias, forget_known: !sharing });
}

function HostCell({ alias, host, problem, check }: HostOverview): VNode {
  const via = host?.proxyjump ? ` via ${host.proxyjump}` : '';
  return (
    <span class="two-lines">
      <strong>{alias}</strong>
      {host && <code class="muted">{`${host.user}@${host.hostname}:${host.port}${via}`}</code>}
      {problem && <Reason>{withoutToolAdvice(problem)}</Reason>}
      {check && <CheckReason alias={alias} check={check} />}
    </span>
  );
}

function StatusCell({ host, check, checking }: HostOverview): VNode {
  if (!host) return <Badge tone="bad">unusable</Badge>;
  const last = check && { tone: TONES[check.status], label: check.status, at: check.checked_at };
  return <Health last={last} checking={checking} />;
}

function HandWrittenNote({ hosts }: { hosts: readonly HostOverview[] }): VNode | null {
  const files = new Set(hosts.filter(({ definition }) => !definition).map(({ file }) => file));
  if (files.size === 0) return null;
  return (
    <p class="hint wraps">
      A host with no Edit button was written by hand. Change it on the server, in{' '}
      <code>{[...files].join(', ')}</code>.
    </p>
  );
}

function Hosts(): VNode {
  const listing = useGet<{ items: HostOverview[] }>(
    'hosts',
    {},
    { refetchInterval: ({ state }) => pollInterval(state.data?.items) },
  );
  const [editing, setEditing] = useState<Pick<HostOverview, 'definition'>>();
  const [trusting, setTrusting] = useState<string>();
  const columns: Column<HostOverview>[] = [
    column('Host', 'fill', (host) => <HostCell {...host} />),
    column('Status', '', (host) => <StatusCell {...host} />),
    column('', 'end host-actions', (item) => {
      const { alias, host, managed, definition } = item;
      return (
        <>
          {definition && (
            <RowButton verb="Edit" of={alias} onClick={() => setEditing({ definition })} />
          )}
          {managed && (
            <RowAction
              verb="Remove"
              of={alias}
              action={() => remove(item, listing.data?.items ?? [])}
            />
          )}
          {host && <RowButton verb="Trust" of={alias} onClick={() => setTrusting(alias)} />}
          {host && (
            <RowAction verb="Test login" of={`to ${alias}`} action={() => testLogin(alias)} />
          )}
        </>
      );
    }),
  ];
  return (
    <>
      <PageHead title="Hosts" about={ABOUT}>
        <ActionButton icon="refresh" action={() => runBuiltIn('list_hosts', { refresh: true })}>
          Check all
        </ActionButton>
        <Button kind="primary" icon="plus" onClick={() => setEditing({})}>
          Add host
        </Button>
      </PageHead>
      <Tabs current={href('hosts')} tabs={TABS} />
      <Await query={listing}>
        {({ items }) => (
          <>
            <Table items={items} keyField="alias" columns={columns} empty={NO_HOSTS} />
            <HandWrittenNote hosts={items} />
          </>
        )}
      </Await>
      {editing && (
        <HostDialog
          base={editing.definition}
          onSaved={testInBackground}
          onClose={() => setEditing(undefined)}
        />
      )}
      {trusting !== undefined && (
        <TrustDialog
          alias={trusting}
          onDone={() => testInBackground(trusting)}
          onClose={() => setTrusting(undefined)}
        />
      )}
    </>
  );
}

export function HostsPage({ tab, about }: { tab?: string; about: About }): VNode {
  const isOn = about.toolsets.includes('hostops');
  if (isOn && tab !== 'jobs') return <Hosts />;
  return (
    <>
      <PageHead title="Hosts" about={ABOUT} />
      {isOn && <Tabs current={href('hosts', 'jobs')} tabs={TABS} />}
      {isOn ? <Jobs /> : <ToolsetOff toolset="hostops" icon="hosts" />}
    </>
  );
}
