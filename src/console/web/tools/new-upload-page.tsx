import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import { api } from '../lib/api';
import { useAction } from '../lib/queries';
import { address, go, href, useUnsaved } from '../router';
import { Field } from '../ui/controls';
import { toast } from '../ui/feedback';
import { PageHead, Panel } from '../ui/layout';
import { CodePanel } from './code-panel';
import { BLANK, TemplateCards, TEMPLATES } from './templates';
import { lastSave, type Saved, typedMeanwhile } from './upload-code';

const FIRST_TOOL = /^@\w+\.tool\b[^]*?^(?:async )?def (\w+)/m;

export function NewUploadPage({ template }: { template?: string }): VNode {
  const start = TEMPLATES.find(({ name }) => name === template);
  const startCode = start?.code ?? BLANK;
  const [code, setCode] = useState(startCode);
  const latestCode = useRef(code);
  latestCode.current = code;
  const [typedName, setName] = useState('');
  const suggested = (code === startCode && start?.name) || (FIRST_TOOL.exec(code)?.[1] ?? 'tools');
  const saving = useAction();
  useUnsaved(code !== startCode, href('new', template ?? ''));

  const save = async (): Promise<void> => {
    const name = typedName.trim() || suggested;
    const here = address.value;
    const headers = { 'If-None-Match': '*' };
    const saved = await api<Saved>('PUT', path`tools/${name}`, { body: code, headers });
    lastSave.value = saved;
    if (latestCode.current !== code)
      typedMeanwhile.value = { code: latestCode.current, etag: saved.etag };
    toast(`Saved ${name}. Clients can call it now.`);
    if (address.value === here) go(href('tools', name));
  };
  return (
    <>
      <PageHead
        title="New upload"
        parent={[href('tools'), 'Tools']}
        about="One Python file. Each function under @mcp.tool() becomes a tool."
      />
      <div class="split">
        <CodePanel code={code} onEdit={setCode} saving={saving} onSave={() => saving.run(save)} />
        <div class="stack">
          <Panel title="Details">
            <div class="panel-body">
              <Field
                label="Name"
                value={typedName}
                onChange={setName}
                placeholder={suggested}
                hint="Names the file. Its tools are named after their functions."
              />
            </div>
          </Panel>
          <Panel title="Start from an example">
            <TemplateCards />
          </Panel>
        </div>
      </div>
    </>
  );
}
