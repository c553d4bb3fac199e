import type { ComponentChildren, VNode } from 'preact';
import type { SecretSummary } from '../../../secrets/secrets.service';
import { listAll } from '../lib/api';
import { useLoad } from '../lib/hooks';
import type { Binding } from '../lib/use-fields';
import { href } from '../router';
import { Checks, Field } from '../ui/controls';
import { Problem } from '../ui/feedback';
import { Rows } from '../ui/rows';
import type { PolicyDraft, PolicyText } from './policy-draft';

const NETWORKS = [
  ['public', 'The public internet'],
  ['list', 'Only the hosts listed'],
  ['none', 'Nothing'],
] as const;
const ISOLATIONS = [
  ['warm', 'Warm: a worker is reused'],
  ['fresh', 'Fresh: only /data outlasts a call'],
] as const;

function Setting(props: { title: string; about: string; children: ComponentChildren }): VNode {
  return (
    <section class="setting">
      <div>
        <h2>{props.title}</h2>
        <p class="hint">{props.about}</p>
      </div>
      <div class="stack">{props.children}</div>
    </section>
  );
}

export function PolicyFields(props: {
  draft: PolicyDraft;
  onChange: (draft: PolicyDraft) => void;
}): VNode {
  const { draft, onChange } = props;
  const stored = useLoad((signal) => listAll<SecretSummary>('secrets', signal), []);
  const set = (change: Partial<PolicyDraft>): void => onChange({ ...draft, ...change });
  const text = (key: PolicyText): Binding => ({
    value: draft[key],
    onChange: (value) => set({ [key]: value }),
  });
  const secrets = new Set([...(stored.value ?? []).map(({ name }) => name), ...draft.secrets]);
  return (
    <>
      <Setting title="Network" about="What the code may connect to.">
        <Field label="Reaches" options={NETWORKS} {...text('network')} />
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
      <Setting title="Secrets" about="Each is given to the code as an environment variable.">
        <Problem error={stored.error} />
        {secrets.size > 0 ? (
          <Checks
            label="Secrets"
            options={[...secrets].map((name) => [name])}
            chosen={draft.secrets}
            onChange={(secrets) => set({ secrets })}
          />
        ) : (
          <p class="muted">
            None is stored yet. <a href={href('access', 'secrets')}>Add one under Access.</a>
          </p>
        )}
      </Setting>
      <Setting title="Environment" about="Variables that need no hiding.">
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
          columns={{ tools: 'tools: run', hosts: 'hosts: web-*', authors: 'authors' }}
          rows={draft.grants}
          onChange={(grants) => set({ grants })}
        />
      </Setting>
      <Setting title="Limits" about="An empty field takes the server’s setting.">
        <div class="pair">
          <Field label="Time-out" note="seconds" {...text('timeout')} />
          <Field label="Workers" {...text('workers')} />
          <Field label="Memory" note="such as 512MiB" {...text('memory')} />
          <Field label="Size of /data" note="such as 2GiB" {...text('disk')} />
        </div>
        <Field label="Isolation" options={ISOLATIONS} {...text('isolation')} />
      </Setting>
    </>
  );
}
