import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path, PYTHON_TYPE } from '../../../common/rest-client';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { CodePanel } from '../editor/code-panel';
import { api, hasStatus } from '../lib/api';
import { useAction } from '../lib/queries';
import { base64Of } from '../preview/preview-request';
import { usePreview } from '../preview/use-preview';
import { href, useUnsaved } from '../router';
import { Button } from '../ui/controls';
import { confirm, confirmDiscard } from '../ui/dialog';
import { Badge, toast } from '../ui/feedback';

/** Unsaved code, with the etag of the version that it is based on. */
export interface Draft {
  readonly code: string;
  readonly etag: string;
}

interface Props {
  upload: UploadDetail;
  isRemoved: boolean;
  draft?: Draft;
  setDraft: (change: (draft?: Draft) => Draft | undefined) => void;
  onSaved: (upload: UploadDetail) => void;
}

/** Undefined if someone else saved first and the user chose not to replace their version. */
async function put(name: string, code: string, etag: string): Promise<UploadDetail | undefined> {
  const route = path`tools/${name}`;
  try {
    const headers = { 'If-Match': etag, 'Content-Type': PYTHON_TYPE };
    return await api('PUT', route, { body: code, headers });
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
  }
  const newer = await api<UploadDetail>('GET', route);
  const replaces = await confirm({
    title: 'This upload has changed meanwhile',
    text: `Version ${newer.version} was saved after you began. If yours replaces it, it stays under Versions.`,
    verb: 'Replace it',
  });
  return replaces ? put(name, code, newer.etag) : undefined;
}

export function UploadCode({ upload, isRemoved, draft, setDraft, onSaved }: Props): VNode {
  const { name, prefix } = upload;
  const { code, etag } = draft ?? upload;
  // Its warnings come only with the answer to a save.
  const [lastSave, setLastSave] = useState<UploadDetail>();
  const saving = useAction();
  useUnsaved(draft !== undefined, href('tools', name));

  const saved = (result: UploadDetail): void => {
    setLastSave(result);
    onSaved(result);
    // Typing may have gone on during the save.
    setDraft((now) => (now && now.code !== code ? { ...now, etag: result.etag } : undefined));
    toast(`Saved as version ${result.version}.`);
  };
  const adding = usePreview(saved);
  const addAgain = (): void =>
    adding.start(async () => ({ name, prefix, file: await base64Of(new Blob([code])) }));
  const save = async (): Promise<void> => {
    try {
      const result = await put(name, code, etag);
      if (result) saved(result);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      const text = 'Someone removed it after you opened it. Your code is still in the editor.';
      if (await confirm({ title: `${name} has been removed`, text, verb: 'Add it again' }))
        addAgain();
    }
  };
  const edit = (edited: string): void =>
    setDraft(() => (edited === upload.code && !saving.busy ? undefined : { code: edited, etag }));
  const discard = async (): Promise<void> => {
    const text = 'The editor goes back to the saved version.';
    if (await confirmDiscard(text)) setDraft(() => undefined);
  };
  const isBehind = etag !== upload.etag && !saving.busy && !isRemoved;
  const warnings = [
    ...(isBehind
      ? [`Someone has saved version ${upload.version}. Your text is based on an older one.`]
      : []),
    ...((lastSave?.etag === upload.etag && lastSave.warnings) || []),
  ];
  return (
    <>
      <CodePanel
        code={code}
        onEdit={edit}
        verb={isRemoved ? 'Add it again' : 'Save'}
        saving={isRemoved ? adding : saving}
        onSave={isRemoved ? addAgain : () => saving.run(save)}
        warnings={warnings}
      >
        {draft && (
          <>
            <Badge tone="warn">Unsaved</Badge>
            <Button kind="quiet" disabled={saving.busy} onClick={() => saving.run(discard)}>
              Discard
            </Button>
          </>
        )}
      </CodePanel>
      {adding.dialog}
    </>
  );
}
