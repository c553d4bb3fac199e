import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import { api } from '../lib/api';
import { json } from '../lib/format';
import { useAction, useLoad } from '../lib/hooks';
import { href, useUnsaved } from '../router';
import { Button, Form } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Problem, toast } from '../ui/feedback';
import { draftOf, type Policy, type PolicyDraft, policyOf } from './policy-draft';
import { PolicyFields } from './policy-fields';

export function PolicyTab({ name, etag }: { name: string; etag: string }): VNode {
  const route = path`tools/${name}/policy`;
  const loaded = useLoad((signal) => api<Policy>('GET', route, { signal }), []);
  const [edited, setEdited] = useState<PolicyDraft>();
  const saving = useAction();
  const isUnsaved = Boolean(edited && loaded.value && json(edited) !== json(draftOf(loaded.value)));
  useUnsaved(isUnsaved, href('tools', name));

  const save = async (draft: PolicyDraft): Promise<void> => {
    const stored = await api<Policy>('GET', route);
    const question = {
      title: 'This policy has changed meanwhile',
      text: 'Someone saved it after you opened this page. Reload the page to see theirs.',
      verb: 'Replace it',
    };
    if (json(stored) !== json(loaded.value) && !(await confirm(question))) return;
    // The policy is for the code that this page shows, and for no other.
    loaded.set(await api('PUT', route, { body: policyOf(draft), headers: { 'If-Match': etag } }));
    setEdited((now) => (now === draft ? undefined : now));
    toast('Policy saved.');
  };
  return (
    <Await loaded={loaded}>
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
