import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { KeyResponse, NewKeyResponse } from '../../../access/keys/key.dto';
import { path } from '../../../common/rest-client';
import { keyToConnect } from '../connect/connect-page';
import { api } from '../lib/api';
import { useAction, usePaged } from '../lib/hooks';
import { href } from '../router';
import { Button } from '../ui/controls';
import { confirm, Dialog } from '../ui/dialog';
import { Await, Badge, Problem, toast } from '../ui/feedback';
import { type Column, Pager, Table } from '../ui/layout';
import { Chips, TextBlock, Time } from '../ui/text';
import { AccessHead } from './access-head';
import { NewKeyDialog } from './new-key-dialog';

function Expiry({ at }: { at: string | null }): VNode {
  if (at === null) return <span class="muted">Never</span>;
  return Date.parse(at) < Date.now() ? <Badge tone="plain">expired</Badge> : <Time at={at} />;
}

function IssuedDialog({ issued, onClose }: { issued: NewKeyResponse; onClose: () => void }): VNode {
  return (
    <Dialog title="Copy the key now" onClose={onClose}>
      <div class="stack">
        <p class="muted">The server keeps only its hash, so it cannot be shown again.</p>
        <TextBlock label={issued.name} text={issued.key} />
        <footer>
          <a class="button" href={href('connect')} onClick={() => keyToConnect.set(issued.key)}>
            Connect a client with it
          </a>
          <Button kind="primary" onClick={onClose}>
            Done
          </Button>
        </footer>
      </div>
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
    paged.reload();
  };
  const columns: Column<KeyResponse>[] = [
    {
      title: 'Key',
      class: 'fill',
      cell: ({ name, id, opened_by }) => (
        <span class="two-lines">
          <strong>{opened_by ? `${opened_by.name ?? opened_by.id} (${name})` : name}</strong>
          <code class="muted">{id}</code>
        </span>
      ),
    },
    {
      title: 'Scopes',
      class: 'extra',
      cell: ({ scopes }) => <Chips names={scopes.includes('admin') ? ['admin'] : scopes} />,
    },
    { title: 'Tools', class: 'extra', cell: ({ tools }) => <Chips names={tools} limit={2} /> },
    { title: 'Expires', cell: ({ expires_at }) => <Expiry at={expires_at} /> },
    {
      title: '',
      class: 'end',
      cell: (key) =>
        key.id === ownId ? (
          <span class="muted">This session</span>
        ) : (
          <Button
            kind="quiet"
            label={`Revoke ${key.name}`}
            onClick={() => revoking.run(() => revoke(key))}
          >
            Revoke
          </Button>
        ),
    },
  ];
  const onIssued = (key: NewKeyResponse): void => {
    setIssued(key);
    paged.reload();
  };
  return (
    <>
      <AccessHead tab="keys" action="New key" onAction={() => setAdding(true)} />
      <Problem error={revoking.error} />
      <Await loaded={paged}>
        {({ items }) => <Table items={items} keyOf={({ id }) => id} columns={columns} />}
      </Await>
      <Pager paged={paged} />
      <p class="hint">
        Give each client a key of its own, for only the tools it needs. You can then see its calls
        under Activity, and revoke it alone.
      </p>
      {adding && <NewKeyDialog onIssued={onIssued} onClose={() => setAdding(false)} />}
      {issued && !adding && <IssuedDialog issued={issued} onClose={() => setIssued(undefined)} />}
    </>
  );
}
