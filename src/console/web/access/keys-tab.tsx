import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { KeyResponse, NewKeyResponse } from '../../../access/keys/key.dto';
import { path } from '../../../common/rest-client';
import { api, serverNow } from '../lib/api';
import { number } from '../lib/format';
import { href, params, useParam } from '../router';
import { person } from '../session';
import { Search } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Empty, toast } from '../ui/feedback';
import { column, type Column, RowAction, RowButton, Table } from '../ui/table';
import { Time } from '../ui/text';
import { AccessHead } from './access-head';
import { KeyDialog } from './key-dialog';
import { IssuedDialog, overlapEnd, RotateDialog } from './key-secret';
import { keyName, useCallerNames, useKeys } from './queries';
import { RightsSummary } from './rights-summary';

const MAX_SHOWN = 200;

const NO_KEYS = (
  <Empty icon="access" title="No keys yet">
    Give each client a key of its own, for only the tools that it needs. You can then see its calls
    under Activity, and revoke it alone.
  </Empty>
);
const NO_MATCH = (
  <Empty icon="search" title="No key matches">
    The search looks in the names, ids and roles of keys.
  </Empty>
);

async function revoke(key: KeyResponse): Promise<void> {
  const name = keyName(key);
  const text = key.opened_by
    ? 'Whoever uses this session is signed out.'
    : 'Whoever holds it loses access at once, and its running calls and console sessions end.';
  const own =
    key.id === person.value.id ? ' You signed in with it, so you will be signed out.' : '';
  if (!(await confirm({ title: `Revoke ${name}?`, text: text + own, verb: 'Revoke' }))) return;
  await api('DELETE', path`keys/${key.id}`);
  toast(`Revoked ${name}.`);
}

function Name({ of: key }: { of: KeyResponse }): VNode {
  const overlap = overlapEnd(key);
  const caller = key.opened_by?.id ?? key.id;
  return (
    <span class="two-lines key-name">
      <a href={href('activity') + params({ caller })} title="Show its calls">
        <strong>{keyName(key)}</strong>
      </a>
      <code class="muted">{key.id}</code>
      {overlap && (
        <span class="hint">
          Old secret stops <Time at={overlap} />
        </span>
      )}
    </span>
  );
}

const TIME_COLUMNS: Column<KeyResponse>[] = [
  column('Last used', '', ({ last_used_at: at }) =>
    at ? <Time at={at} /> : <span class="muted">Not yet</span>,
  ),
  column('Expires', '', ({ expires_at: at }) => {
    if (at === null) return <span class="muted">Never</span>;
    return Date.parse(at) <= serverNow() ? <Badge tone="plain">expired</Badge> : <Time at={at} />;
  }),
];

function Sessions({ sessions, ownId }: { sessions: KeyResponse[]; ownId: string }): VNode | null {
  const columns: Column<KeyResponse>[] = [
    column('Session', 'fill', (key) => <Name of={key} />),
    column('Signed in', '', ({ created_at }) => <Time at={created_at} />),
    ...TIME_COLUMNS,
    column('', 'end', (key) =>
      key.id === ownId ? (
        <span class="muted">This session</span>
      ) : (
        <RowAction verb="Revoke" of={keyName(key)} action={() => revoke(key)} />
      ),
    ),
  ];
  if (sessions.length === 0) return null;
  return (
    <>
      <h2 class="section-title">Console sessions</h2>
      <Table items={sessions} keyField="id" columns={columns} />
    </>
  );
}

function matches(key: KeyResponse, q: string): boolean {
  const part = q.trim().toLowerCase();
  return [keyName(key), key.id, ...key.roles].some((text) => text.toLowerCase().includes(part));
}

export function KeysTab({ ownId }: { ownId: string }): VNode {
  const keys = useKeys();
  const nameOf = useCallerNames();
  const [q, setQ] = useParam('q');
  const [editing, setEditing] = useState<{ id?: string }>();
  const [rotating, setRotating] = useState<KeyResponse>();
  const [issued, setIssued] = useState<NewKeyResponse>();
  const columns: Column<KeyResponse>[] = [
    column('Key', 'row-title', (key) => <Name of={key} />),
    column('Rights', 'fill', (key) => <RightsSummary rights={key} nameOf={nameOf} />),
    ...TIME_COLUMNS,
    column('', 'end', (key) => (
      <>
        <RowButton verb="Edit" of={key.name} onClick={() => setEditing({ id: key.id })} />
        <RowButton verb="Rotate" of={key.name} onClick={() => setRotating(key)} />
        <RowAction verb="Revoke" of={key.name} action={() => revoke(key)} />
      </>
    )),
  ];
  const lists = (all: KeyResponse[]): VNode => {
    const found = all.filter((key) => matches(key, q)).reverse();
    const issuedKeys = found.filter(({ opened_by }) => !opened_by);
    const shown = issuedKeys.slice(0, MAX_SHOWN);
    return (
      <>
        <Table items={shown} keyField="id" columns={columns} empty={q ? NO_MATCH : NO_KEYS} />
        {issuedKeys.length > shown.length && (
          <p class="hint">
            The newest {MAX_SHOWN} of {number(issuedKeys.length)}. Search for the others.
          </p>
        )}
        <Sessions sessions={found.filter(({ opened_by }) => opened_by)} ownId={ownId} />
      </>
    );
  };
  return (
    <>
      <AccessHead tab="keys" action="New key" onAction={() => setEditing({})}>
        <Search label="Search keys" value={q} onChange={setQ} />
      </AccessHead>
      <Await query={keys}>{lists}</Await>
      {editing && (
        <KeyDialog
          id={editing.id}
          current={keys.data?.find(({ id }) => id === editing.id)}
          onIssued={setIssued}
          onClose={() => setEditing(undefined)}
        />
      )}
      {rotating && (
        <RotateDialog of={rotating} onIssued={setIssued} onClose={() => setRotating(undefined)} />
      )}
      {issued && !editing && !rotating && (
        <IssuedDialog issued={issued} onClose={() => setIssued(undefined)} />
      )}
    </>
  );
}
