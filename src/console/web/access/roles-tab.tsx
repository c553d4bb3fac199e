import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RoleResponse } from '../../../access/roles/role.dto';
import { path } from '../../../common/rest-client';
import { api } from '../lib/api';
import { count, number } from '../lib/format';
import { href, params } from '../router';
import { Field } from '../ui/controls';
import { confirm, FormDialog } from '../ui/dialog';
import { Await, Empty, toast } from '../ui/feedback';
import { column, type Column, RowAction, RowButton, Table } from '../ui/table';
import { AccessHead } from './access-head';
import { ChangedMeanwhile, explainStale, useEditing } from './editing';
import { useCallerNames, useRoles } from './queries';
import { rightsDraftOf, rightsIn } from './rights-draft';
import { RightsForm } from './rights-form';
import { RightsSummary } from './rights-summary';

const MAX_HOLDERS = 5;

const NO_ROLES = (
  <Empty icon="access" title="No roles yet">
    Name a set of rights once, and give it to keys and to OAuth groups. Changing the role then
    changes them all.
  </Empty>
);

function holdersText({ keys, groups }: RoleResponse): string {
  const parts = [
    keys.length > 0 && count(keys.length, 'key'),
    groups.length > 0 && count(groups.length, 'OAuth group'),
  ];
  return parts.filter(Boolean).join(' and ');
}

interface DialogProps {
  /** Empty for a new role. */
  name: string;
  /** That role as the server has it now. */
  current?: RoleResponse;
  onClose: () => void;
}

function RoleDialog({ name: opened, current, onClose }: DialogProps): VNode {
  const editing = useEditing(current, rightsDraftOf);
  const { draft, change, base } = editing;
  const [typed, setTyped] = useState(opened);
  const isRemoved = base !== undefined && current === undefined;
  const submit = async (): Promise<void> => {
    const name = typed.trim();
    const [header, tag] = base && current ? ['If-Match', base.etag] : ['If-None-Match', '*'];
    const options = { body: rightsIn(draft), headers: { [header]: tag } };
    const saving = api('PUT', path`roles/${name}`, options);
    await (base ? saving.catch(explainStale) : saving);
    toast(`Saved ${name}.`);
  };
  const holders = current && holdersText(current);
  return (
    <FormDialog
      title={opened ? `Edit ${opened}` : 'New role'}
      verb={isRemoved ? 'Add it again' : 'Save role'}
      submit={submit}
      onClose={onClose}
    >
      <RightsForm draft={draft} change={change} isNew={!opened}>
        {holders && <p class="muted">A change applies at once to {holders}.</p>}
        {!opened && (
          <Field
            label="Name"
            mono
            placeholder="reader"
            required
            autofocus
            value={typed}
            onChange={setTyped}
          />
        )}
      </RightsForm>
      <ChangedMeanwhile noun="role" editing={editing} />
    </FormDialog>
  );
}

async function remove({ name, keys, groups }: RoleResponse): Promise<void> {
  const text =
    groups.length > 0
      ? `The OAuth groups ${groups.join(', ')} lose its rights at once.`
      : 'No key has it.';
  // The server refuses while keys have it, and names them.
  if (keys.length === 0 && !(await confirm({ title: `Remove ${name}?`, text, verb: 'Remove' })))
    return;
  await api('DELETE', path`roles/${name}`);
  toast(`Removed ${name}.`);
}

function Holders({ role: { name, keys, groups } }: { role: RoleResponse }): VNode {
  if (keys.length + groups.length === 0) return <span class="muted">Nobody</span>;
  const more = keys.length - MAX_HOLDERS;
  return (
    <span class="holders">
      {keys.slice(0, MAX_HOLDERS).map((key) => (
        <a href={href('access', 'keys') + params({ q: key.id })}>{key.name}</a>
      ))}
      {more > 0 && <a href={href('access', 'keys') + params({ q: name })}>+{number(more)} more</a>}
      {groups.map((group) => (
        <span>
          <span class="muted">group</span> {group}
        </span>
      ))}
    </span>
  );
}

export function RolesTab(): VNode {
  const roles = useRoles();
  const nameOf = useCallerNames();
  const [editing, setEditing] = useState<string>();
  const columns: Column<RoleResponse>[] = [
    column('Role', 'row-title', ({ name }) => <strong class="mono">{name}</strong>),
    column('Rights', 'fill', (role) => <RightsSummary rights={role} nameOf={nameOf} />),
    column('Held by', '', (role) => <Holders role={role} />),
    column('', 'end', (role) => (
      <>
        <RowButton verb="Edit" of={role.name} onClick={() => setEditing(role.name)} />
        <RowAction verb="Remove" of={role.name} action={() => remove(role)} />
      </>
    )),
  ];
  return (
    <>
      <AccessHead tab="roles" action="New role" onAction={() => setEditing('')} />
      <Await query={roles}>
        {(all) => <Table items={all} keyField="name" columns={columns} empty={NO_ROLES} />}
      </Await>
      {editing !== undefined && (
        <RoleDialog
          name={editing}
          current={roles.data?.find(({ name }) => name === editing)}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}
