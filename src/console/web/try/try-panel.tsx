import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { UploadDetail } from '../../../tools/api/uploads.dto';
import { count } from '../lib/format';
import { Control, Search } from '../ui/controls';
import { Panel } from '../ui/layout';
import { ToolForm } from './tool-form';

/** An upload may have thousands of tools; past this many, a search narrows the list. */
const MAX_LISTED = 50;

export function TryPanel({ upload: { tools, status, etag } }: { upload: UploadDetail }): VNode {
  const [picked, setPicked] = useState('');
  const [words, setWords] = useState('');
  const isLong = tools.length > MAX_LISTED;
  const wanted = isLong ? words.trim().toLowerCase() : '';
  const listed = tools
    .filter(({ name }) => name.toLowerCase().includes(wanted))
    .slice(0, MAX_LISTED);
  const tool = listed.find(({ name }) => name === picked) ?? listed[0];

  const picker = tool && (
    <Control
      mono
      aria-label="Tool"
      options={listed.map(({ name }) => [name, name])}
      value={tool.name}
      onChange={setPicked}
    />
  );
  const searchLabel = `Find among ${count(tools.length, 'tool')}`;
  const whyNot =
    status === 'served'
      ? 'There is no tool to try.'
      : 'Its tools can be called only while its status is Served.';
  return (
    <Panel title="Try it" actions={tools.length > 1 ? picker : <code>{tool?.name}</code>}>
      {isLong && (
        <div class="panel-body">
          <Search label={searchLabel} value={words} onChange={setWords} />
        </div>
      )}
      {tool && status === 'served' ? (
        <ToolForm key={tool.name} tool={tool} version={etag} />
      ) : (
        <p class="panel-body muted">{whyNot}</p>
      )}
    </Panel>
  );
}
