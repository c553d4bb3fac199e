import type { VNode } from 'preact';
import type { SecretSummary } from '../../../secrets/secret.dto';
import type { Binding } from '../lib/hooks';
import { useAll } from '../lib/queries';
import { href } from '../router';
import { Checks, Field } from '../ui/controls';
import { Await } from '../ui/feedback';
import { Setting } from '../ui/layout';
import { Rows } from '../ui/rows';
import type { PolicyDraft, PolicyText } from './policy-draft';

const NETWORKS = [
  ['public', 'The public internet'],
  ['list', 'Only the hosts listed'],
  ['none', 'Nothing'],
] as const;
const ISOLATIONS = [
  ['warm', 'Warm: each key reuses its own workers'],
  ['shared', 'Shared: all keys use the same workers'],
  ['fresh', 'Fresh: a new worker for each call'],
] as const;
const LONG_CALLS = [
  ['false', 'The client waits for the result'],
  ['true', 'In the background: the client gets an id, and fetches the result'],
  ['task', 'As a task only: a client without tasks is refused'],
] as const;
const SESSIONS = [
  ['warm', 'Warm: one for each key'],
  ['shared', 'Shared: one for all keys'],
  ['fresh', 'Fresh: one for each call'],
] as const;
const MOUNT_COLUMNS = { source: '/srv/files', target: '/mnt/files' };

interface Props {
  draft: PolicyDraft;
  onChange: (draft: PolicyDraft) => void;
  /** A remote server runs in no sandbox, so most fields do not apply to it. */
  isRemote: boolean;
}

function StoredSecrets({ draft, onChange }: Props): VNode {
  const stored = useAll<SecretSummary>('secrets');
  const names = new Set([...(stored.data ?? []).map(({ name }) => name), ...draft.secrets]);
  return (
    <Await query={stored}>
      {() =>
        names.size > 0 ? (
          <Checks
            label="Secrets"
            options={[...names].map((name) => [name])}
            chosen={draft.secrets}
            onChange={(secrets) => onChange({ ...draft, secrets })}
          />
        ) : (
          <p class="muted">
            None is stored yet. <a href={href('access', 'secrets')}>Add one under Access.</a>
          </p>
        )
      }
    </Await>
  );
}

export function PolicyFields(props: Props): VNode {
  const { draft, onChange, isRemote } = props;
  const set = (change: Partial<PolicyDraft>): void => onChange({ ...draft, ...change });
  const text = (key: PolicyText): Binding => ({
    value: draft[key],
    onChange: (value) => set({ [key]: value }),
  });
  const network = (
    <Setting title="Network" about="What it may connect to.">
      <Field label="Network access" options={NETWORKS} {...text('network')} />
      {draft.network === 'list' && (
        <Field
          label="Hosts"
          note="one on each line"
          mono
          rows={3}
          placeholder={'api.example.com\ndb.lan:5432'}
          {...text('hosts')}
        />
      )}
    </Setting>
  );
  if (isRemote) {
    return (
      <>
        {network}
        <Setting title="Secrets" about="Tick each secret that its URL or headers use.">
          <StoredSecrets {...props} />
        </Setting>
        <Setting title="Limits" about="An empty field takes the server’s setting.">
          <Field label="Timeout" note="seconds" {...text('timeout')} />
          <Field label="Sessions" options={SESSIONS} {...text('isolation')} />
        </Setting>
      </>
    );
  }
  return (
    <>
      {network}
      <Setting title="Secrets" about="Each is given to the code as an environment variable.">
        <StoredSecrets {...props} />
        <Rows
          noun="renamed secret"
          columns={{ variable: 'VARIABLE', secret: 'STORED_SECRET' }}
          rows={draft.renamedSecrets}
          onChange={(renamedSecrets) => set({ renamedSecrets })}
        />
      </Setting>
      <Setting title="Environment" about="Variables that are not secret.">
        <Rows
          noun="variable"
          columns={{ name: 'NAME', value: 'value' }}
          rows={draft.env}
          onChange={(env) => set({ env })}
        />
      </Setting>
      <Setting
        title="Grants"
        about="Tools that the code may call, and on which SSH hosts. Separate patterns with commas."
      >
        <Rows
          noun="grant"
          columns={{ tools: 'run', hosts: 'web-*', authors: 'optional' }}
          rows={draft.grants}
          onChange={(grants) => set({ grants })}
        />
      </Setting>
      <Setting title="Mounts" about="Directories of the server’s machine that the code may read.">
        <Rows
          noun="read-only mount"
          columns={MOUNT_COLUMNS}
          rows={draft.readOnlyMounts}
          onChange={(readOnlyMounts) => set({ readOnlyMounts })}
        />
      </Setting>
      <Setting title="Writable mounts" about="Directories that the code may also change.">
        <Rows
          noun="writable mount"
          columns={MOUNT_COLUMNS}
          rows={draft.writableMounts}
          onChange={(writableMounts) => set({ writableMounts })}
        />
      </Setting>
      <Setting title="Limits" about="An empty field takes the server’s setting.">
        <div class="pair">
          <Field label="Timeout" note="seconds" {...text('timeout')} />
          <Field label="Workers" {...text('workers')} />
          <Field label="Memory" note="such as 512MiB" {...text('memory')} />
          <Field label="Size of /data" note="such as 2GiB" {...text('disk')} />
        </div>
        <Field label="Isolation" options={ISOLATIONS} {...text('isolation')} />
        <Field label="Long calls" options={LONG_CALLS} {...text('background')} />
      </Setting>
    </>
  );
}
