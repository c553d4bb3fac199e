import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { api, hasStatus } from '../lib/api';
import { json } from '../lib/format';
import { keyOf, queryClient, useAction, useGet } from '../lib/queries';
import { draftOf, type Policy, type PolicyDraft, policyOf } from '../policy/policy-draft';
import { PolicyFields } from '../policy/policy-fields';
import { href, useUnsaved } from '../router';
import { Changes } from '../source/changes';
import { SourceFacts } from '../source/source-facts';
import { Button, Form } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Await, Badge, Notice, Problem, toast } from '../ui/feedback';
import { Setting } from '../ui/layout';
import { TextBlock } from '../ui/text';

interface Props {
  upload: UploadDetail;
  /** The version that the user has been shown. A policy is saved for no other. */
  reviewed: UploadDetail;
  onReviewed: (upload: UploadDetail) => void;
  hidden: boolean;
}

function ReviewedCode({ upload, reviewed, onReviewed }: Props): VNode {
  if (upload.etag !== reviewed.etag) {
    return (
      <Setting title="Applies to" about="A policy is saved only for code that you have seen.">
        <Notice tone="warn">
          Someone has saved version {upload.version}. Read what changed since version{' '}
          {reviewed.version}, and accept it before you save a policy.
        </Notice>
        <Changes before={reviewed} after={upload} />
        <div class="row">
          <Button onClick={() => onReviewed(upload)}>Accept version {upload.version}</Button>
        </div>
      </Setting>
    );
  }
  return (
    <Setting title="Applies to" about="What gets the secrets and the rights below.">
      {reviewed.kind === 'file' ? (
        <div class="reviewed-code">
          <TextBlock label={`Version ${reviewed.version}`} text={reviewed.code} />
        </div>
      ) : (
        <SourceFacts upload={reviewed} />
      )}
    </Setting>
  );
}

/** `base` is the stored policy that the editing began from. */
interface Edit {
  readonly base: Policy;
  readonly draft: PolicyDraft;
}

export function PolicyTab(props: Props): VNode | null {
  const { name, etag, kind } = props.reviewed;
  const route = path`tools/${name}/policy`;
  const stored = useGet<Policy>(route, undefined, { enabled: !props.hidden });
  const [edit, setEdit] = useState<Edit>();
  const saving = useAction();
  useUnsaved(edit !== undefined, href('tools', name));

  const save = async ({ base, draft }: Edit): Promise<void> => {
    const question = {
      title: 'This policy has changed meanwhile',
      text: 'Someone saved it after you began. To see theirs, cancel and discard your changes.',
      verb: 'Replace it',
    };
    if (json(await api('GET', route)) !== json(base) && !(await confirm(question))) return;
    const options = { body: policyOf(draft), headers: { 'If-Match': etag } };
    const saved = await api<Policy>('PUT', route, options).catch((error: unknown) => {
      if (!hasStatus(error, 412)) throw error;
      throw new Error('Not saved: the code has changed. Review it under “Applies to” first.');
    });
    queryClient.setQueryData(keyOf(route), saved);
    // Typing may have gone on during the save.
    setEdit((now) => (now && now.draft !== draft ? { ...now, base: saved } : undefined));
    toast('Policy saved.');
  };
  if (props.hidden) return null;
  return (
    <Await query={stored}>
      {(policy) => {
        const { base, draft } = edit ?? { base: policy, draft: draftOf(policy) };
        const change = (next: PolicyDraft): void =>
          setEdit(
            json(next) === json(draftOf(policy)) && !saving.busy
              ? undefined
              : { base, draft: next },
          );
        return (
          <Form class="panel settings" onSubmit={() => saving.run(() => save({ base, draft }))}>
            <ReviewedCode {...props} />
            <PolicyFields draft={draft} onChange={change} isRemote={kind === 'remote'} />
            <footer>
              <Problem error={saving.error} />
              {edit && (
                <>
                  <Badge tone="warn">Unsaved</Badge>
                  <Button kind="quiet" onClick={() => setEdit(undefined)}>
                    Discard
                  </Button>
                </>
              )}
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
