import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { attempt } from '../../../common/attempt';
import { CodePanel } from '../editor/code-panel';
import { useAction } from '../lib/queries';
import { base64Of } from '../preview/preview-request';
import { usePreview } from '../preview/use-preview';
import { href, useUnsaved } from '../router';
import { confirmDiscard } from '../ui/dialog';
import { Problem } from '../ui/feedback';
import { Panel } from '../ui/layout';
import { DropArea, FileChooser } from './file-drop';
import { BLANK, TemplateCards, TEMPLATES } from './templates';
import { openPublished, useUploadOptions } from './upload-options';

const FIRST_TOOL = /^@\w+\.tool\b[^]*?^(?:async )?def (\w+)/m;
const NOT_UTF8 = '# This file is not UTF-8 text, so it cannot be shown. It is sent as it is.\n';

export function FileForm({ template }: { template?: string }): VNode {
  const example = TEMPLATES.find(({ name }) => name === template);
  const [start, setStart] = useState<{ code: string; file?: File }>({
    code: example?.code ?? BLANK,
  });
  const [code, setCode] = useState(start.code);
  const isEdited = code !== start.code;
  const options = useUploadOptions(
    start.file?.name.replace(/\.py$/i, '').trim() ??
      (isEdited ? undefined : example?.name) ??
      FIRST_TOOL.exec(code)?.[1] ??
      'tools',
  );
  const preview = usePreview(openPublished);
  const opening = useAction();
  useUnsaved(isEdited, href('add', 'file', template ?? ''));

  const open = async (file: File): Promise<void> => {
    const text = `${file.name} replaces what you typed.`;
    if (isEdited && !(await confirmDiscard(text))) return;
    const bytes = await file.arrayBuffer();
    const decoded = attempt(() => new TextDecoder('utf-8', { fatal: true }).decode(bytes));
    setStart({ code: decoded ?? NOT_UTF8, file: new File([bytes], file.name) });
    setCode(decoded ?? NOT_UTF8);
  };
  const onFile = (file: File): void => opening.run(() => open(file));
  const submit = (): void =>
    preview.start(async () => ({
      ...options.body(),
      file: await base64Of(start.file && !isEdited ? start.file : new Blob([code])),
    }));
  return (
    <DropArea onFile={onFile}>
      <div class="split">
        <CodePanel code={code} onEdit={setCode} verb="Preview" saving={preview} onSave={submit} />
        <div class="stack">
          <Panel title="Details">
            <div class="panel-body stack">
              {options.nameFields}
              <FileChooser
                label="Choose a file"
                accept=".py"
                chosen={start.file?.name}
                onFile={onFile}
              />
              <Problem error={opening.error} />
            </div>
          </Panel>
          <Panel title="Start from an example">
            <TemplateCards />
          </Panel>
        </div>
      </div>
      <div class="panel">
        {options.secretsSetting}
        {options.policySettings}
      </div>
      {preview.dialog}
    </DropArea>
  );
}
