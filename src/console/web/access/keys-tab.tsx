import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { KeyResponse, NewKeyResponse } from '../../../access/keys/key.dto';
import { DAY_MS } from '../../../common/durations';
import { path } from '../../../common/rest-client';
import { keyToConnect } from '../connect/connect-page';
import { api } from '../lib/api';
import { listIn } from '../lib/format';
import { useFields } from '../lib/hooks';
import { useAction, usePaged } from '../lib/queries';
import { href } from '../router';
import { Button, Checks, Field } from '../ui/controls';
import { confirm, Dialog, FormDialog, type FormEvents } from '../ui/dialog';
import { Badge, Problem, toast } from '../ui/feedback';
import { column, type Column, PagedTable, RowButton } from '../ui/table';
import { Chips, TextBlock, Time } from '../ui/text';
import { AccessHead } from './access-head';

const LIFETIMES = [
  ['1', 'In a day'],
  ['30', 'In 30 days'],
  ['90', 'In 90 days'],
  ['365', 'In a year'],
  ['', 'Never'],
] as const;
const SCOPES = [
  ['author', 'Add and manage its own uploads'],
  ['deploy', 'Add and replace the uploads that its patterns name'],
  ['hosts:read', 'See SSH hosts'],
  ['hosts:run', 'Use a shell on SSH hosts'],
  ['approve', "Approve and deny others' calls"],
  ['metrics', 'Read /metrics'],
  ['admin', 'Do everything'],
] as const;
const DEFAULTS = { name: '', tools: '*', hosts: '*', authors: '', days: '90', rate: '' };

function NewKeyDialog(props: FormEvents & { onIssued: (key: NewKeyResponse) => void }): VNode {
  const [texts, bind] = useFields(DEFAULTS);
  const [scopes, setScopes] = useState<string[]>([]);
  const isAdmin = scopes.includes('admin');
  const submit = async (): Promise<void> => {
    const { name, tools, hosts, authors, days, rate } = texts;
    if (!/^\d*$/.test(rate)) throw new Error(`The rate limit must be a number, not “${rate}”.`);
    const body = {
      name,
      scopes,
      ...(!isAdmin && { tools: listIn(tools), hosts: listIn(hosts), authors: listIn(authors) }),
      ...(days && { expires_in: (Number(days) * DAY_MS) / 1000 }),
      ...(rate && { rate_limit: Number(rate) }),
    };
    props.onIssued(await api('POST', 'keys', { body }));
  };
  return (
    <FormDialog title="New key" verb="Issue key" submit={submit} onClose={props.onClose}>
      <Field
        label="Name"
        placeholder="Who or what will use it"
        required
        autofocus
        {...bind('name')}
      />
      {!isAdmin && (
        <Field
          label="Tools"
          mono
          required
          hint="What it may call: names or patterns, such as greet, report_*"
          {...bind('tools')}
        />
      )}
      <div class="field">
        <strong>It may also</strong>
        <Checks label="Scopes" options={SCOPES} chosen={scopes} onChange={setScopes} />
      </div>
      <div class="pair">
        {!isAdmin && <Field label="SSH hosts" note="patterns" mono {...bind('hosts')} />}
        {!isAdmin && <Field label="Authors" note="besides the admin" mono {...bind('authors')} />}
        <Field label="Expires" options={LIFETIMES} {...bind('days')} />
        <Field label="Rate limit" note="calls a minute" placeholder="None" {...bind('rate')} />
      </div>
    </FormDialog>
  );
}

function Expiry({ at }: { at: string | null }): VNode {
  if (at === null) return <span class="muted">Never</span>;
  return Date.parse(at) < Date.now() ? <Badge tone="plain">expired</Badge> : <Time at={at} />;
}

function IssuedDialog({ issued, onClose }: { issued: NewKeyResponse; onClose: () => void }): VNode {
  return (
    <Dialog title="Copy the key now" onClose={onClose}>
      <p class="muted">The server keeps only its hash, so it cannot be shown again.</p>
      <TextBlock label={issued.name} text={issued.key} />
      <footer>
        <a class="button" href={href('connect')} onClick={() => (keyToConnect.value = issued.key)}>
          Connect a client with it
        </a>
        <Button kind="primary" onClick={onClose}>
          Done
        </Button>
      </footer>
    </Dialog>
  );
}

export function KeysTab({ ownId }: { ownId: string }): VNode {
  const paged = usePaged<KeyResponse>('keys');
  const [adding, setAdding] = useState(false);
  const [issued, setIssued] = useState<NewKeyResponse>();
  const revoking = useAction();
  const revoke = async ({ id, name }: KeyResponse): Promise<void> => {
    const text =
      'Whoever holds it loses access at once, and its running calls and console sessions end.';
    if (!(await confirm({ title: `Revoke ${name}?`, text, verb: 'Revoke' }))) return;
    await api('DELETE', path`keys/${id}`);
    toast(`Revoked ${name}.`);
  };
  const columns: Column<KeyResponse>[] = [
    column('Key', 'fill', ({ name, id, opened_by }) => (
      <span class="two-lines">
        <strong>{opened_by ? `${opened_by.name ?? opened_by.id} (${name})` : name}</strong>
        <code class="muted">{id}</code>
      </span>
    )),
    column('Roles', '', ({ roles }) => <Chips names={roles} limit={2} />),
    column('Own scopes', '', ({ scopes }) => (
      <Chips names={scopes.includes('admin') ? ['admin'] : scopes} />
    )),
    column('Own tools', '', ({ tools }) => <Chips names={tools} limit={2} />),
    column('Last used', '', ({ last_used_at }) =>
      last_used_at ? <Time at={last_used_at} /> : <span class="muted">Not yet</span>,
    ),
    column('Expires', '', ({ expires_at }) => <Expiry at={expires_at} />),
    column('', 'end', (key) =>
      key.id === ownId ? (
        <span class="muted">This session</span>
      ) : (
        <RowButton verb="Revoke" of={key.name} onClick={() => revoking.run(() => revoke(key))} />
      ),
    ),
  ];
  const onIssued = (key: NewKeyResponse): void => {
    setIssued(key);
  };
  return (
    <>
      <AccessHead tab="keys" action="New key" onAction={() => setAdding(true)} />
      <Problem error={revoking.error} />
      <PagedTable paged={paged} keyField="id" columns={columns} />
      <p class="hint">
        Give each client a key of its own, for only the tools it needs. You can then see its calls
        under Activity, and revoke it alone. A key can also do all that its roles allow, which{' '}
        <code>mcp-box keys can NAME</code> lists.
      </p>
      {adding && <NewKeyDialog onIssued={onIssued} onClose={() => setAdding(false)} />}
      {issued && !adding && <IssuedDialog issued={issued} onClose={() => setIssued(undefined)} />}
    </>
  );
}
