import type { VNode } from 'preact';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import type { Preview } from '../../../tools/previews/previews.dto';
import { api } from '../lib/api';
import { count } from '../lib/format';
import { useAction } from '../lib/queries';
import { PolicySummary } from '../policy/policy-summary';
import { Changes } from '../source/changes';
import { DeclaredList } from '../source/declared';
import { Button } from '../ui/controls';
import { Notice, Problem } from '../ui/feedback';
import { TextBlock } from '../ui/text';
import { FirstFocus } from './first-focus';

interface Props {
  preview: Preview;
  verb: string;
  onPublished: (upload: UploadDetail) => void;
  onRepeat: () => void;
  onCancel: () => void;
}

export function PreviewResult({ preview, verb, onPublished, onRepeat, onCancel }: Props): VNode {
  const { upload, replaces, changed, policy, secrets, clash, token } = preview;
  const publishing = useAction();
  const publish = async (): Promise<void> =>
    onPublished(await api('POST', 'previews/publish', { body: { token } }));
  if (!changed) {
    return (
      <>
        <FirstFocus>It is up to date: this is the same as version {upload.version}.</FirstFocus>
        <footer>
          <Button onClick={onCancel}>Done</Button>
        </footer>
      </>
    );
  }
  return (
    <>
      <FirstFocus>
        Nothing has changed yet. Clients get exactly this, as version {upload.version}.
        {replaces?.status === 'disabled' && ' The upload stays disabled until you enable it.'}
      </FirstFocus>
      {upload.warnings.map((warning) => (
        <Notice tone="warn">{warning}</Notice>
      ))}
      {replaces ? <Changes before={replaces} after={upload} /> : <DeclaredList upload={upload} />}
      {!replaces && upload.requirements.length > 0 && (
        <details>
          <summary>{count(upload.requirements.length, 'locked package')}</summary>
          <TextBlock label="Locked packages" text={upload.requirements.join('\n')} />
        </details>
      )}
      <section class="part" aria-label="Policy">
        <h3>Policy</h3>
        <PolicySummary policy={policy} />
        {secrets.length > 0 && <p class="hint">Stores as secrets: {secrets.join(', ')}</p>}
      </section>
      <footer class="pinned">
        {clash && <Notice tone="bad">{clash}</Notice>}
        <Problem error={publishing.error} />
        <Button disabled={publishing.busy} onClick={onCancel}>
          Cancel
        </Button>
        {publishing.error && <Button onClick={onRepeat}>Preview again</Button>}
        <Button
          kind="primary"
          busy={publishing.busy}
          disabled={!token}
          onClick={() => publishing.run(publish)}
        >
          {verb}
        </Button>
      </footer>
    </>
  );
}
