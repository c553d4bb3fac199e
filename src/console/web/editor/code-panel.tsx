import { useQuery } from '@tanstack/preact-query';
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { errorSummary } from '../../../common/error-summary';
import { ApiError } from '../../../common/rest-client';
import type { Action } from '../lib/queries';
import { Button } from '../ui/controls';
import { Notice, Problem } from '../ui/feedback';
import { Panel } from '../ui/layout';
import type { LineError, PythonEditor } from './python-editor';

interface Props {
  code: string;
  onEdit: (code: string) => void;
  /** Names the button. */
  verb: string;
  saving: Pick<Action, 'busy' | 'error'>;
  onSave: () => void;
  warnings?: readonly string[];
  /** Shown before the button. */
  children?: ComponentChildren;
}

/** A browser does not repeat a failed import. */
const NO_EDITOR = 'The editor could not be loaded from the server. Reload the page.';
const SAVE_KEYS = /Mac|iP/.test(navigator.platform) ? '⌘S' : 'Ctrl+S';

function lineErrorIn(error: Error | undefined): LineError | undefined {
  if (!(error instanceof ApiError) || error.line === undefined) return undefined;
  return { line: error.line, message: errorSummary(error.message) };
}

export function CodePanel(props: Props): VNode {
  const { code, verb, saving, onSave, warnings = [], children } = props;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<PythonEditor>(null);
  const latest = useRef(props);
  latest.current = props;

  // The editor is most of the console's code, so only this panel loads it.
  const library = useQuery({
    queryKey: ['editor'],
    queryFn: () => import('./python-editor').catch(() => Promise.reject(new Error(NO_EDITOR))),
    staleTime: 'static',
  });
  useLayoutEffect(() => {
    if (!library.data || !host.current) return;
    const onEdit = (edited: string): void => latest.current.onEdit(edited);
    const created = library.data.createEditor(host.current, code, onEdit);
    editor.current = created;
    return () => created.destroy();
  }, [library.data]);
  useLayoutEffect(() => editor.current?.show(code), [code]);
  useEffect(() => editor.current?.mark(lineErrorIn(saving.error)), [saving.error]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    onSave();
  };
  const actions = (
    <>
      {children}
      <Button kind="primary" busy={saving.busy} onClick={onSave}>
        {verb}
      </Button>
    </>
  );
  return (
    <Panel title="Code" actions={actions}>
      <div class="editor" ref={host} onKeyDown={onKeyDown} />
      <div class="editor-notes">
        <Problem error={library.error ?? saving.error} />
        {warnings.map((warning) => (
          <Notice tone="warn">{warning}</Notice>
        ))}
      </div>
      <footer class="hint">
        {saving.busy
          ? 'Importing the file. New requirements can take a minute.'
          : `${SAVE_KEYS}: ${verb}. Esc, then Tab: leave the editor.`}
      </footer>
    </Panel>
  );
}
