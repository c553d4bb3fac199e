import type { VNode } from 'preact';
import type { ExistingUpload } from '../../../tools/previews/previews.dto';
import { PolicySummary } from '../policy/policy-summary';
import { Button } from '../ui/controls';
import { FirstFocus } from './first-focus';
import type { PreviewBody } from './preview-request';

interface Props {
  existing: ExistingUpload;
  onChoose: (choice: Pick<PreviewBody, 'takes_over' | 'fresh'>) => void;
  onCancel: () => void;
}

/** Comes before any code runs, since even a trial load gets the policy's secrets. */
export function ExistingChoice({ existing, onChoose, onCancel }: Props): VNode {
  const { removed, version, etag, policy } = existing;
  return (
    <>
      <FirstFocus>
        {removed
          ? 'If you continue the old upload, what you add now gets its /data, its versions and the policy below. A fresh upload gets none of them.'
          : `What you add now would replace version ${version}, and get its /data and the policy below. To keep both, cancel and choose another name.`}
      </FirstFocus>
      <PolicySummary policy={policy} />
      <footer>
        <Button onClick={onCancel}>Cancel</Button>
        <Button onClick={() => onChoose({ takes_over: etag, fresh: false })}>
          {removed ? 'Continue the old one' : 'Preview the replacement'}
        </Button>
        {removed && (
          <Button kind="primary" onClick={() => onChoose({ fresh: true })}>
            Start fresh
          </Button>
        )}
      </footer>
    </>
  );
}
