import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { type Action, useAction } from '../lib/queries';
import { Dialog } from '../ui/dialog';
import { ExistingChoice } from './existing-choice';
import { type Outcome, type PreviewBody, type Progress, requestPreview } from './preview-request';
import { PreviewResult } from './preview-result';
import { type Stage, Stages } from './stages';

type Prepare = (progress: Progress) => PreviewBody | Promise<PreviewBody>;
type Step = { stages: readonly Stage[] } | (Outcome & { body: PreviewBody });

export interface PreviewFlow extends Pick<Action, 'busy' | 'error'> {
  readonly start: (prepare: Prepare) => void;
  /** Render it outside any form. */
  readonly dialog: VNode | null;
}

function titleOf(step: Step): string {
  if ('stages' in step) return 'Preparing the preview';
  const { name, upgrade } = step.body;
  if ('preview' in step) return upgrade ? `Upgrade ${name}?` : `Publish ${name}?`;
  return step.existing.removed ? `${name} was removed recently` : `${name} already exists`;
}

/** Previews a source in a dialog, and publishes it once the user agrees. A failed load ends in `error`. */
export function usePreview(onPublished: (upload: UploadDetail) => void): PreviewFlow {
  const [step, setStep] = useState<Step>();
  const { busy, error, run } = useAction();
  const request = useRef<AbortController>(null);
  useEffect(() => () => request.current?.abort(), []);

  const load = async (prepare: Prepare): Promise<void> => {
    const { signal } = (request.current = new AbortController());
    let stages: Stage[] = [];
    const report: Progress['report'] = (text, done) => {
      stages = [...(stages.at(-1)?.text === text ? stages.slice(0, -1) : stages), { text, done }];
      if (!signal.aborted) setStep({ stages });
    };
    setStep({ stages });
    try {
      const body = await prepare({ signal, report });
      const outcome = await requestPreview(body, { signal, report });
      if (!signal.aborted) setStep({ ...outcome, body });
    } catch (failure) {
      setStep(undefined);
      if (!signal.aborted) throw failure;
    }
  };
  const start = (prepare: Prepare): void => run(() => load(prepare));
  const close = (): void => {
    request.current?.abort();
    setStep(undefined);
  };
  const published = (upload: UploadDetail): void => {
    close();
    onPublished(upload);
  };

  const dialog = step && (
    <Dialog title={titleOf(step)} wide={'preview' in step} onClose={close}>
      {'stages' in step && <Stages stages={step.stages} onCancel={close} />}
      {'existing' in step && (
        <ExistingChoice
          existing={step.existing}
          onChoose={(choice) => start(() => ({ ...step.body, ...choice }))}
          onCancel={close}
        />
      )}
      {'preview' in step && (
        <PreviewResult
          preview={step.preview}
          verb={step.body.upgrade ? 'Upgrade' : 'Publish'}
          onPublished={published}
          onRepeat={() => start(() => step.body)}
          onCancel={close}
        />
      )}
    </Dialog>
  );
  return { busy, error, start, dialog: dialog ?? null };
}
