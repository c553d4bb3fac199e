import { useQuery } from '@tanstack/preact-query';
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { SecretSummary } from '../../../secrets/secret.dto';
import { api, listAll } from '../lib/api';
import { json } from '../lib/format';
import { type Binding } from '../lib/hooks';
import { keyOf, queryClient, useAction, useGet } from '../lib/queries';
import { href, useUnsaved } from '../router';
import { Button, Checks, Field, Form, Rows } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Problem, toast } from '../ui/feedback';
import { draftOf, type Policy, type PolicyDraft, policyOf, type PolicyText } from './policy-draft';

const NETWORKS = [
  ['public', 'The public internet'],
  ['list', 'Only the hosts listed'],
  ['none', 'Nothing'],
] as const;
const ISOLATIONS = [
  ['warm', 'Warm: each key reuses its own workers'],
  ['shared', 'Shared: all keys use the same workers'],
  ['fresh', 'Fresh: only /data outlasts a call'],
] as const;
const LONG_CALLS = [
  ['false', 'The client waits for the result'],
  ['true', 'In the background: the client gets an id, and fetches the result'],
  ['task', 'As a task only: a client without tasks is refused'],
] as const;
const MOUNT_COLUMNS = { source: 'source: /srv/files', target: 'target: /mnt/files' };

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

type FieldsProps = { draft: PolicyDraft; onChange: (draft: PolicyDraft) => void };

function PolicyFields({ draft, onChange }: FieldsProps): VNode {
  const stored = useQuery({
    queryKey: ['all secrets'],
    queryFn: ({ signal }) => listAll<SecretSummary>('secrets', signal),
  });
  const set = (change: Partial<PolicyDraft>): void => onChange({ ...draft, ...change });
  const text = (key: PolicyText): Binding => ({
    value: draft[key],
    onChange: (value) => set({ [key]: value }),
  });
  const secrets = new Set([...(stored.data ?? []).map(({ name }) => name), ...draft.secrets]);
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
          <Field label="Time-out" note="seconds" {...text('timeout')} />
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

export function PolicyTab({ name, etag }: { name: string; etag: string }): VNode {
  const route = path`tools/${name}/policy`;
  const loaded = useGet<Policy>(route, {}, { staleTime: 'static' });
  const [edited, setEdited] = useState<PolicyDraft>();
  const saving = useAction();
  const isUnsaved = Boolean(edited && loaded.data && json(edited) !== json(draftOf(loaded.data)));
  useUnsaved(isUnsaved, href('tools', name));

  const save = async (draft: PolicyDraft): Promise<void> => {
    const stored = await api<Policy>('GET', route);
    const question = {
      title: 'This policy has changed meanwhile',
      text: 'Someone saved it after you opened this page. Reload the page to see theirs.',
      verb: 'Replace it',
    };
    if (json(stored) !== json(loaded.data) && !(await confirm(question))) return;
    // The policy is for the code that this page shows, and for no other.
    queryClient.setQueryData(
      keyOf(route),
      await api('PUT', route, { body: policyOf(draft), headers: { 'If-Match': etag } }),
    );
    setEdited((now) => (now === draft ? undefined : now));
    toast('Policy saved.');
  };
  return (
    <Await query={loaded}>
      {(policy) => {
        const draft = edited ?? draftOf(policy);
        return (
          <Form class="panel settings" onSubmit={() => saving.run(() => save(draft))}>
            <PolicyFields draft={draft} onChange={setEdited} />
            <footer>
              <Problem error={saving.error} />
              {isUnsaved && <Badge tone="warn">Unsaved</Badge>}
              <Button kind="primary" busy={saving.busy}>
                Save policy
              </Button>
            </footer>
          </Form>
        );
      }}
    </Await>
  );
}
