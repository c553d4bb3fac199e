import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import { callForData } from '../lib/api';
import { useAction, useLoad } from '../lib/hooks';
import { href } from '../router';
import { Button } from '../ui/controls';
import { Await, Badge, Empty, Notice, Problem } from '../ui/feedback';
import { type Column, PageHead, Table, Tabs } from '../ui/layout';
import { ToolsetOff } from '../ui/toolset-off';
import { AddHostDialog } from './add-host-dialog';
import { Jobs } from './jobs';
import { type ListedHost, listHosts } from './listing';

const TONES = { available: 'good', unavailable: 'bad', unknown: 'plain' } as const;
const ABOUT = 'The machines in the server’s SSH config, and the jobs that run on them.';
const TABS = [
  [href('hosts'), 'Machines'],
  [href('hosts', 'jobs'), 'Jobs'],
] as const;

type Check = { alias: string; status?: ListedHost['status']; detail?: string };

function CheckNotice({ alias, status, detail }: Check): VNode {
  if (status === 'available') return <Notice tone="good">Logged in to {alias}.</Notice>;
  return (
    <Notice tone="warn">
      <span>
        {`${alias}: ${detail}\n`}A new machine needs{' '}
        <a href={href('catalogue', 'trust_host')}>trust_host</a>, and perhaps{' '}
        <a href={href('catalogue', 'copy_id')}>copy_id</a>.
      </span>
    </Notice>
  );
}

function Hosts(): VNode {
  const listing = useLoad(() => listHosts(), []);
  const [adding, setAdding] = useState(false);
  const [check, setCheck] = useState<Check>();
  const [refreshing, testing] = [useAction(), useAction()];
  const refresh = (): void =>
    refreshing.run(async () => listing.set(await listHosts({ refresh: true })));
  const test = async (alias: string): Promise<void> => {
    setCheck({ alias });
    const args = { aliases: [alias], deep: true };
    setCheck((await callForData<{ result: Check[] }>('check_hosts', args)).result[0]);
  };
  const columns: Column<ListedHost>[] = [
    {
      title: 'Host',
      class: 'fill',
      cell: ({ alias, user, hostname, port, proxyjump }) => (
        <span class="two-lines">
          <strong>{alias}</strong>
          <code class="muted">{`${user}@${hostname}:${port}${proxyjump && ` via ${proxyjump}`}`}</code>
        </span>
      ),
    },
    { title: 'Status', cell: ({ status }) => <Badge tone={TONES[status]}>{status}</Badge> },
    {
      title: '',
      class: 'end',
      cell: ({ alias }) => (
        <Button
          kind="quiet"
          label={`Test login to ${alias}`}
          busy={testing.busy && check?.alias === alias}
          onClick={() => testing.run(() => test(alias))}
        >
          Test login
        </Button>
      ),
    },
  ];
  return (
    <>
      <PageHead title="Hosts" about={ABOUT}>
        <Button icon="refresh" busy={refreshing.busy} onClick={refresh}>
          Check all
        </Button>
        <Button kind="primary" icon="plus" onClick={() => setAdding(true)}>
          Add host
        </Button>
      </PageHead>
      <Tabs current={href('hosts')} tabs={TABS} />
      <Problem error={refreshing.error ?? testing.error} />
      {check?.status && <CheckNotice {...check} />}
      {listing.value?.skipped?.map(({ alias, reason }) => (
        <Notice tone="warn">{`${alias} is left out: ${reason}`}</Notice>
      ))}
      <Await loaded={listing}>
        {({ hosts }) =>
          hosts.length > 0 ? (
            <Table items={hosts} keyOf={({ alias }) => alias} columns={columns} />
          ) : (
            <Empty icon="hosts" title="No hosts yet">
              Each <code>Host</code> in the server’s <code>~/.ssh/config</code> appears here. Add
              one, and an agent can run commands and read files on it.
            </Empty>
          )
        }
      </Await>
      {adding && <AddHostDialog onAdded={refresh} onClose={() => setAdding(false)} />}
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
