import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { SecretSummary } from '../../../secrets/secret.dto';
import { api, listAll } from '../lib/api';
import { useFields } from '../lib/hooks';
import { usePaged } from '../lib/queries';
import { Button, Field } from '../ui/controls';
import { confirm, FormDialog, type FormEvents } from '../ui/dialog';
import { Empty, Notice, toast } from '../ui/feedback';
import { column, type Column, PagedTable, RowAction, RowButton } from '../ui/table';
import { Chips, Time } from '../ui/text';
import { AccessHead } from './access-head';

const NO_SECRETS = (
  <Empty icon="secret" title="No secrets yet">
    Keep tokens and passwords out of your code. Store one here, tick it in an upload’s policy, and
    the code finds it in <code>os.environ</code>.
  </Empty>
);

/** `replaced` is empty for a new secret. */
function SecretDialog({ replaced, ...dialog }: FormEvents & { replaced: string }): VNode {
  const [texts, bind] = useFields({ name: replaced, value: '' });
  const title = replaced ? `Replace ${replaced}` : 'New secret';
  // A pasted value often ends with a line break that is not part of it. A space may be.
  const value = bind('value').value.replace(/\n$/, '');
  const submit = async (): Promise<void> => {
    const { name } = texts;
    const taken = replaced ? [] : await listAll<SecretSummary>('secrets');
    if (taken.some((secret) => secret.name === name))
      throw new Error(`${name} exists. Replace its value from the list.`);
    await api('PUT', path`secrets/${name}`, { body: { value } });
    toast(`Saved ${name}.`);
  };
  return (
    <FormDialog {...dialog} title={title} verb="Save secret" submit={submit}>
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
      {/^ | $/.test(value) && (
        <Notice tone="warn">
          <span>The value starts or ends with a space, which is stored too.</span>
          <Button onClick={() => bind('value').onChange(texts.value)}>Remove it</Button>
        </Notice>
      )}
    </FormDialog>
  );
}

export function SecretsTab(): VNode {
  const paged = usePaged<SecretSummary>('secrets');
  const [editing, setEditing] = useState<string>();
  const remove = async (name: string): Promise<void> => {
    const text = 'Its value cannot be brought back.';
    if (!(await confirm({ title: `Delete ${name}?`, text, verb: 'Delete' }))) return;
    await api('DELETE', path`secrets/${name}`);
    toast(`Deleted ${name}.`);
  };
  const columns: Column<SecretSummary>[] = [
    column('Secret', 'fill', ({ name }) => <strong class="mono">{name}</strong>),
    column('Used by', '', ({ used_by }) =>
      used_by.length > 0 ? <Chips names={used_by} /> : <span class="muted">No upload</span>,
    ),
    column('Set', '', ({ updated_at }) => <Time at={updated_at} />),
    column('', 'end', ({ name }) => (
      <>
        <RowButton verb="Replace" of={name} onClick={() => setEditing(name)} />
        <RowAction verb="Delete" of={name} action={() => remove(name)} />
      </>
    )),
  ];
  return (
    <>
      <AccessHead tab="secrets" action="New secret" onAction={() => setEditing('')} />
      <PagedTable paged={paged} keyField="name" columns={columns} empty={NO_SECRETS} />
      {editing !== undefined && (
        <SecretDialog replaced={editing} onClose={() => setEditing(undefined)} />
      )}
    </>
  );
}
