import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { About } from '../../../about/about.dto';
import type { Host } from '../../../hostops/ssh/host';
import { callForData } from '../lib/api';
import { useFields } from '../lib/hooks';
import { useAction } from '../lib/queries';
import { href } from '../router';
import { Button, Field } from '../ui/controls';
import { confirm, FormDialog, type FormEvents } from '../ui/dialog';
import { Await, Badge, Empty, Notice, Problem, ToolsetOff } from '../ui/feedback';
import { PageHead, Tabs } from '../ui/layout';
import { column, type Column, Table } from '../ui/table';
import { Jobs } from './jobs';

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

type ListedHost = Host & { status: 'available' | 'unavailable' | 'unknown' };
type Listing = { hosts: ListedHost[]; skipped?: { alias: string; reason: string }[] };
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

const BLANK_HOST = { alias: '', hostname: '', user: '', port: '', identity_file: '' };

function AddHostDialog(events: FormEvents): VNode {
  const [host, bind] = useFields(BLANK_HOST);
  const submit = async (): Promise<void> => {
    const port = Number(host.port || 22);
    if (!Number.isInteger(port)) throw new Error(`The port must be a number, not “${host.port}”.`);
    const { hosts, skipped = [] } = await callForData<Listing>('list_hosts');
    const isTaken = [...hosts, ...skipped].some(({ alias }) => alias === host.alias);
    const [title, text] = [`Replace ${host.alias}?`, 'A host has this alias.'];
    if (isTaken && !(await confirm({ title, text, verb: 'Replace' })))
      throw new Error('Choose another alias.');
    await callForData('add_host', { ...host, port });
  };
  return (
    <FormDialog title="Add a host" verb="Add host" submit={submit} {...events}>
      <div class="pair">
        <Field label="Alias" placeholder="web-1" required autofocus {...bind('alias')} />
        <Field label="Address" placeholder="web-1.example.com" required {...bind('hostname')} />
        <Field label="User" note="optional" {...bind('user')} />
        <Field label="Port" placeholder="22" {...bind('port')} />
      </div>
      <Field
        label="Private key"
        note="optional"
        hint="Its path on the server."
        {...bind('identity_file')}
      />
    </FormDialog>
  );
}

function Hosts(): VNode {
  const listing = useQuery({
    queryKey: ['hosts'],
    queryFn: () => callForData<Listing>('list_hosts'),
  });
  const [adding, setAdding] = useState(false);
  const [check, setCheck] = useState<Check>();
  const [refreshing, testing] = [useAction(), useAction()];
  const refresh = (): void => refreshing.run(() => callForData('list_hosts', { refresh: true }));
  const test = async (alias: string): Promise<void> => {
    setCheck({ alias });
    const args = { aliases: [alias], deep: true };
    setCheck((await callForData<{ result: Check[] }>('check_hosts', args)).result[0]);
  };
  const columns: Column<ListedHost>[] = [
    column('Host', 'fill', ({ alias, user, hostname, port, proxyjump }) => (
      <span class="two-lines">
        <strong>{alias}</strong>
        <code class="muted">{`${user}@${hostname}:${port}${proxyjump && ` via ${proxyjump}`}`}</code>
      </span>
    )),
    column('Status', '', ({ status }) => <Badge tone={TONES[status]}>{status}</Badge>),
    column('', 'end', ({ alias }) => (
      <Button
        kind="quiet"
        label={`Test login to ${alias}`}
        busy={testing.busy && check?.alias === alias}
        onClick={() => testing.run(() => test(alias))}
      >
        Test login
      </Button>
    )),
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
      {listing.data?.skipped?.map(({ alias, reason }) => (
        <Notice tone="warn">{`${alias} is left out: ${reason}`}</Notice>
      ))}
      <Await query={listing}>
        {({ hosts }) => <Table items={hosts} keyField="alias" columns={columns} empty={NO_HOSTS} />}
      </Await>
      {adding && <AddHostDialog onDone={refresh} onClose={() => setAdding(false)} />}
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
