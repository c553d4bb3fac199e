import type { VNode } from 'preact';
import type { KeyResponse, NewKeyResponse } from '../../../access/keys/key.dto';
import { DAY_MS } from '../../../common/durations';
import { path } from '../../../common/rest-client';
import { api, serverNow } from '../lib/api';
import { fromNow } from '../lib/format';
import { href } from '../router';
import { Checks, Field } from '../ui/controls';
import { FormDialog } from '../ui/dialog';
import { Await, toast } from '../ui/feedback';
import { ChangedMeanwhile, explainStale, useEditing } from './editing';
import { useRoles } from './queries';
import { type RightsDraft, rightsDraftOf, rightsIn } from './rights-draft';
import { RightsForm } from './rights-form';

const UNCHANGED = 'unchanged';
const LIFETIMES = [
  ['1', 'In a day'],
  ['30', 'In 30 days'],
  ['90', 'In 90 days'],
  ['365', 'In a year'],
  ['', 'Never'],
] as const;

interface KeyDraft extends RightsDraft {
  readonly name: string;
  readonly roles: readonly string[];
  readonly days: string;
}

function draftOf(key?: KeyResponse): KeyDraft {
  const { name = '', roles = [] } = key ?? {};
  return { ...rightsDraftOf(key), name, roles, days: key ? UNCHANGED : '90' };
}

function bodyOf({ name, roles, days, ...rights }: KeyDraft): object {
  const expires_in = days ? (Number(days) * DAY_MS) / 1000 : null;
  return {
    name: name.trim(),
    roles,
    ...rightsIn(rights),
    ...(days !== UNCHANGED && { expires_in }),
  };
}

function presentExpiry(at: string | null = null): string {
  if (at === null) return 'As now: never';
  return Date.parse(at) <= serverNow() ? 'As now: expired' : `As now: ${fromNow(at, serverNow())}`;
}

function RoleChecks(props: {
  chosen: readonly string[];
  onChange: (roles: string[]) => void;
}): VNode {
  return (
    <div class="field role-checks">
      <strong>Roles</strong>
      <Await query={useRoles()}>
        {(roles) => {
          const gone = props.chosen.filter((name) => !roles.some((role) => role.name === name));
          const options = [
            ...roles.map(({ name, tools, scopes }) => {
              const gives = scopes.includes('admin') ? 'Makes it an admin' : tools.join(', ');
              return [name, gives] as const;
            }),
            ...gone.map((name) => [name, 'No longer exists'] as const),
          ];
          if (options.length > 0) return <Checks label="Roles" options={options} {...props} />;
          return (
            <p class="hint">
              There are no <a href={href('access', 'roles')}>roles</a> yet.
            </p>
          );
        }}
      </Await>
    </div>
  );
}

interface Props {
  /** Absent for a new key. */
  id?: string;
  /** That key as the server has it now. */
  current?: KeyResponse;
  onIssued: (key: NewKeyResponse) => void;
  onClose: () => void;
}

export function KeyDialog({ id, current, onIssued, onClose }: Props): VNode {
  const editing = useEditing(current, draftOf);
  const { draft, change, base } = editing;
  const submit = async (): Promise<void> => {
    const body = bodyOf(draft);
    if (!id || !base) return onIssued(await api('POST', 'keys', { body }));
    await api('PATCH', path`keys/${id}`, { body, headers: { 'If-Match': base.etag } }).catch(
      explainStale,
    );
    toast(`Saved ${draft.name.trim()}.`);
  };
  const unchanged = [UNCHANGED, presentExpiry(current?.expires_at)] as const;
  return (
    <FormDialog
      title={base ? `Edit ${base.name}` : 'New key'}
      verb={base ? 'Save key' : 'Issue key'}
      submit={submit}
      onClose={onClose}
    >
      <RightsForm draft={draft} change={change} roles={draft.roles} keyId={id} isNew={!base}>
        <div class="pair">
          <Field
            label="Name"
            placeholder="Who or what will use it"
            required
            autofocus
            value={draft.name}
            onChange={(name) => change({ name })}
          />
          <Field
            label="Expires"
            options={base ? [unchanged, ...LIFETIMES] : LIFETIMES}
            value={draft.days}
            onChange={(days) => change({ days })}
          />
        </div>
        <RoleChecks chosen={draft.roles} onChange={(roles) => change({ roles })} />
      </RightsForm>
      <ChangedMeanwhile noun="key" editing={editing} />
    </FormDialog>
  );
}
