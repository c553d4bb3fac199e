import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { NewKeyResponse } from '../../../access/keys/key.dto';
import { DAY_MS } from '../../../common/durations';
import { api } from '../lib/api';
import { listIn } from '../lib/format';
import { useFields } from '../lib/use-fields';
import { Checks, Field } from '../ui/controls';
import { FormDialog } from '../ui/dialog';

const LIFETIMES = [
  ['1', 'In a day'],
  ['30', 'In 30 days'],
  ['90', 'In 90 days'],
  ['365', 'In a year'],
  ['', 'Never'],
] as const;
const SCOPES = [
  ['author', 'Add and manage its own uploads'],
  ['hosts:read', 'See SSH hosts'],
  ['hosts:run', 'Use a shell on SSH hosts'],
  ['metrics', 'Read /metrics'],
  ['admin', 'Do everything'],
] as const;

export function NewKeyDialog(props: {
  onIssued: (key: NewKeyResponse) => void;
  onClose: () => void;
}): VNode {
  const [texts, bind] = useFields({
    name: '',
    tools: '*',
    hosts: '*',
    authors: '',
    days: '90',
    rate: '',
  });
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
