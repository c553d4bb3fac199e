import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { NamedRule } from '../../../calls/approvals/approval.dto';
import { path } from '../../../common/rest-client';
import { api, listAll } from '../lib/api';
import { listIn, timeSpan } from '../lib/format';
import { useFields } from '../lib/hooks';
import { usePaged } from '../lib/queries';
import { Button, Field } from '../ui/controls';
import { confirm, confirmOverwrite, FormDialog, type FormEvents } from '../ui/dialog';
import { Empty, Notice, toast } from '../ui/feedback';
import { column, type Column, PagedTable, RowAction, RowButton } from '../ui/table';
import { ApprovalsHead } from './approvals-head';

const NO_RULES = (
  <Empty icon="approvals" title="No rules yet">
    No call needs approval until an admin adds a rule that names its tool.
  </Empty>
);

/** The server takes no empty list. */
function optionalList(text: string): string[] | undefined {
  const items = listIn(text);
  return items.length > 0 ? items : undefined;
}

function secondsIn(text: string): number | undefined {
  if (text === '') return undefined;
  if (Number.isFinite(Number(text))) return Number(text);
  throw new Error('The time to decide must be a number of seconds, such as 900.');
}

/** `rule` is absent for a new one. */
function RuleDialog({ rule, ...dialog }: FormEvents & { rule?: NamedRule }): VNode {
  const [texts, bind] = useFields({
    name: rule?.name ?? '',
    tools: rule?.tools.join(', ') ?? '',
    hosts: rule?.hosts?.join(', ') ?? '',
    roles: rule?.roles?.join(', ') ?? '',
    exempt: rule?.exempt_roles?.join(', ') ?? '',
    seconds: String(rule?.expires_in ?? ''),
  });
  const submit = async (): Promise<void> => {
    const { name } = texts;
    const body = {
      tools: listIn(texts.tools),
      hosts: optionalList(texts.hosts),
      roles: optionalList(texts.roles),
      exempt_roles: optionalList(texts.exempt),
      expires_in: secondsIn(texts.seconds),
    };
    const present = (await listAll<NamedRule>('approval-rules')).find((each) => each.name === name);
    if (rule) await confirmOverwrite(name, rule, present);
    else if (present) throw new Error(`${name} exists. Edit it from the list.`);
    await api('PUT', path`approval-rules/${name}`, { body });
    toast(`Saved ${name}.`);
  };
  const title = rule ? `Edit ${rule.name}` : 'New rule';
  return (
    <FormDialog {...dialog} title={title} verb="Save rule" submit={submit}>
      {rule?.applied && (
        <Notice tone="warn">This rule comes from box.yaml, so the next apply resets it.</Notice>
      )}
      {!rule && (
        <Field label="Name" mono placeholder="production" required autofocus {...bind('name')} />
      )}
      <Field
        label="Tools"
        mono
        placeholder="run, restart_*"
        hint="Names or patterns, separated by commas."
        required
        autofocus={rule !== undefined}
        {...bind('tools')}
      />
      <Field
        label="Hosts"
        note="optional"
        mono
        placeholder="prod-*"
        hint="With none, the rule covers every call of its tools."
        {...bind('hosts')}
      />
      <div class="pair">
        <Field label="Only for roles" mono {...bind('roles')} />
        <Field label="Not for roles" mono {...bind('exempt')} />
      </div>
      <Field
        label="Time to decide"
        note="seconds, optional"
        hint="With none, the server’s setting applies, which is 15 minutes by default."
        {...bind('seconds')}
      />
    </FormDialog>
  );
}

function Coverage({ name, tools, hosts, roles, exempt_roles, expires_in }: NamedRule): VNode {
  const part = (words: string, names?: string[]): VNode | null =>
    names?.length ? (
      <>
        {words} <code>{names.join(', ')}</code>
      </>
    ) : null;
  return (
    <span class="rule">
      <strong>{name}</strong>
      <span>
        {part(hosts ? 'Calls of' : 'All calls of', tools)}
        {part(' on', hosts)}
        {part(' by the roles', roles)}
        {part(' except by the roles', exempt_roles)}
        {expires_in !== undefined && `, with ${timeSpan(expires_in)} to decide`}
      </span>
    </span>
  );
}

export function RulesTab({ isAdmin }: { isAdmin: boolean }): VNode {
  const paged = usePaged<NamedRule>('approval-rules');
  const [editing, setEditing] = useState<{ rule?: NamedRule }>();
  const remove = async (name: string): Promise<void> => {
    const text =
      'New calls that only this rule covers will run at once. Calls that are already waiting still need approval.';
    if (!(await confirm({ title: `Remove ${name}?`, text, verb: 'Remove' }))) return;
    await api('DELETE', path`approval-rules/${name}`);
    toast(`Removed ${name}.`);
  };
  const columns: Column<NamedRule>[] = [column('Rule', 'fill', (rule) => <Coverage {...rule} />)];
  const actions = column<NamedRule>('', 'end', (rule) => (
    <>
      <RowButton verb="Edit" of={rule.name} onClick={() => setEditing({ rule })} />
      <RowAction verb="Remove" of={rule.name} action={() => remove(rule.name)} />
    </>
  ));
  return (
    <>
      <ApprovalsHead tab="rules">
        {isAdmin && (
          <Button kind="primary" icon="plus" onClick={() => setEditing({})}>
            New rule
          </Button>
        )}
      </ApprovalsHead>
      <PagedTable
        paged={paged}
        keyField="name"
        columns={isAdmin ? [...columns, actions] : columns}
        empty={NO_RULES}
      />
      {!isAdmin && <p class="hint">Only an admin can change the rules.</p>}
      {editing && <RuleDialog {...editing} onClose={() => setEditing(undefined)} />}
    </>
  );
}
