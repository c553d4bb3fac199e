import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { SecretSummary } from '../../../secrets/secrets.service';
import { api, listAll } from '../lib/api';
import { useAction, usePaged } from '../lib/hooks';
import { useFields } from '../lib/use-fields';
import { Button, Field } from '../ui/controls';
import { confirm, FormDialog } from '../ui/dialog';
import { Await, Empty, Problem, toast } from '../ui/feedback';
import { type Column, Pager, Table } from '../ui/layout';
import { Chips, Time } from '../ui/text';
import { AccessHead } from './access-head';

interface DialogProps {
  /** Empty for a new secret. */
  replaced: string;
  onSaved: () => void;
  onClose: () => void;
}

function SecretDialog({ replaced, onSaved, onClose }: DialogProps): VNode {
  const [texts, bind] = useFields({ name: replaced, value: '' });
  const submit = async (): Promise<void> => {
    const name = texts.name.trim();
    const taken = replaced ? [] : await listAll<SecretSummary>('secrets');
    if (taken.some((secret) => secret.name === name))
      throw new Error(`${name} exists. Replace its value from the list.`);
    // A pasted value often ends with a line break that is no part of it.
    const value = texts.value.replace(/\n$/, '');
    await api('PUT', path`secrets/${name}`, { body: { value } });
    toast(`Saved ${name}.`);
    onSaved();
  };
  return (
    <FormDialog
      title={replaced ? `Replace ${replaced}` : 'New secret'}
      verb="Save secret"
      submit={submit}
      onClose={onClose}
    >
      {!replaced && (
        <Field
          label="Name"
          mono
          placeholder="API_TOKEN"
          hint="The code reads it from os.environ by this name."
          required
          autofocus
          {...bind('name')}
        />
      )}
      <Field
        label="Value"
        mono
        rows={3}
        hint="It is never shown again."
        required
        autofocus={replaced !== ''}
        {...bind('value')}
      />
    </FormDialog>
  );
}

export function SecretsTab(): VNode {
  const paged = usePaged<SecretSummary>('secrets');
  const [editing, setEditing] = useState<string>();
  const deleting = useAction();
  const remove = async (name: string): Promise<void> => {
    const text = 'Its value cannot be brought back.';
    if (!(await confirm({ title: `Delete ${name}?`, text, verb: 'Delete' }))) return;
    await api('DELETE', path`secrets/${name}`);
    toast(`Deleted ${name}.`);
    paged.reload();
  };
  const columns: Column<SecretSummary>[] = [
    { title: 'Secret', class: 'fill', cell: ({ name }) => <strong class="mono">{name}</strong> },
    {
      title: 'Used by',
      class: 'extra',
      cell: ({ used_by }) =>
        used_by.length > 0 ? <Chips names={used_by} /> : <span class="muted">No upload</span>,
    },
    { title: 'Set', class: 'extra', cell: ({ updated_at }) => <Time at={updated_at} /> },
    {
      title: '',
      class: 'end',
      cell: ({ name }) => (
        <>
          <Button kind="quiet" label={`Replace ${name}`} onClick={() => setEditing(name)}>
            Replace
          </Button>
          <Button
            kind="quiet"
            label={`Delete ${name}`}
            onClick={() => deleting.run(() => remove(name))}
          >
            Delete
          </Button>
        </>
      ),
    },
  ];
  return (
    <>
      <AccessHead tab="secrets" action="New secret" onAction={() => setEditing('')} />
      <Problem error={deleting.error} />
      <Await loaded={paged}>
        {({ items }) =>
          items.length > 0 ? (
            <Table items={items} keyOf={({ name }) => name} columns={columns} />
          ) : (
            <Empty icon="secret" title="No secrets yet">
              Keep tokens and passwords out of your code. Store one here, tick it in an upload’s
              policy, and the code finds it in <code>os.environ</code>.
            </Empty>
          )
        }
      </Await>
      <Pager paged={paged} />
      {editing !== undefined && (
        <SecretDialog
          replaced={editing}
          onSaved={paged.reload}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}
