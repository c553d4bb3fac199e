import { signal } from '@preact/signals';
import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ApiError, path } from '../../../common/rest-client';
import type { SavedUploadResponse, UploadDetail } from '../../../tools/api/uploads.dto';
import { api } from '../lib/api';
import { useAction } from '../lib/queries';
import { href, useUnsaved } from '../router';
import { Button } from '../ui/controls';
import { confirm } from '../ui/dialog';
import { Badge, toast } from '../ui/feedback';
import { CodePanel } from './code-panel';

export type Saved = UploadDetail & Pick<SavedUploadResponse, 'warnings'>;

/** Its warnings come only with the answer to a save, which may have been on another page. */
export const lastSave = signal<Saved>();

/** What was typed while a new upload was being saved, on its way to that upload's page. */
export const typedMeanwhile = signal<Draft>();

/** It remembers the version that it began from. */
interface Draft {
  code: string;
  etag: string;
}

interface Props {
  upload: UploadDetail;
  onSaved: (upload: UploadDetail) => void;
}

/** Undefined where someone else's version is in the way, and the user leaves it be. */
async function put(name: string, code: string, etag: string): Promise<Saved | undefined> {
  const route = path`tools/${name}`;
  try {
    return await api('PUT', route, { body: code, headers: { 'If-Match': etag } });
  } catch (error) {
    if (!(error instanceof ApiError) || error.status !== 412) throw error;
  }
  const newer = await api<UploadDetail>('GET', route);
  const replaces = await confirm({
    title: 'This upload has changed meanwhile',
    text: `Version ${newer.version} was saved after you began. If yours replaces it, it stays under Versions.`,
    verb: 'Replace it',
  });
  return replaces ? put(name, code, newer.etag) : undefined;
}

export function UploadCode({ upload, onSaved }: Props): VNode {
  const carried = typedMeanwhile.value;
  const [draft, setDraft] = useState(carried?.etag === upload.etag ? carried : undefined);
  useEffect(() => void (typedMeanwhile.value = undefined), []);
  const saved = lastSave.value;
  const saving = useAction();
  const { code, etag } = draft ?? upload;
  useUnsaved(draft !== undefined, href('tools', upload.name));

  const edit = (edited: string): void =>
    setDraft(edited === upload.code && !saving.busy ? undefined : { code: edited, etag });
  const save = async (): Promise<void> => {
    const result = await put(upload.name, code, etag);
    if (!result) return;
    lastSave.value = result;
    onSaved(result);
    // Typing may have gone on during the save.
    setDraft((now) => (now && now.code !== code ? { ...now, etag: result.etag } : undefined));
    toast(`Saved as version ${result.version}.`);
  };
  const discard = async (): Promise<void> => {
    const text = 'The editor goes back to the saved version.';
    if (!(await confirm({ title: 'Discard your changes?', text, verb: 'Discard' }))) return;
    saving.run(async () => {
      onSaved(await api('GET', path`tools/${upload.name}`));
      setDraft(undefined);
    });
  };
  return (
    <CodePanel
      code={code}
      onEdit={edit}
      saving={saving}
      onSave={() => saving.run(save)}
      warnings={saved?.etag === upload.etag ? saved.warnings : []}
    >
      {draft && (
        <>
          <Badge tone="warn">Unsaved</Badge>
          <Button kind="quiet" disabled={saving.busy} onClick={() => void discard()}>
            Discard
          </Button>
        </>
      )}
    </CodePanel>
  );
}
