import { closeBrackets, closeBracketsKeymap } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { python } from '@codemirror/lang-python';
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from '@codemirror/language';
import { search, searchKeymap } from '@codemirror/search';
import { StateEffect, StateField } from '@codemirror/state';
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from '@codemirror/view';
import { tags } from '@lezer/highlight';

export interface LineError {
  readonly line: number;
  readonly message: string;
}

export interface PythonEditor {
  show(code: string): void;
  mark(error: LineError | undefined): void;
  destroy(): void;
}

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: 'var(--code-keyword)' },
  { tag: [tags.string, tags.escape], color: 'var(--code-string)' },
  { tag: [tags.number, tags.bool, tags.null, tags.meta], color: 'var(--code-constant)' },
  { tag: tags.comment, color: 'var(--muted)' },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.className],
    color: 'var(--code-function)',
  },
  { tag: tags.function(tags.definition(tags.variableName)), color: 'var(--code-function)' },
]);

const theme = EditorView.theme({
  '&': { height: '100%', fontSize: 'var(--code-size)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.65' },
  '.cm-content': { padding: '12px 0', caretColor: 'var(--text) !important' },
  '.cm-line': { padding: '0 12px 0 8px' },
  '.cm-gutters': { background: 'var(--surface)', color: 'var(--muted)', border: 'none' },
  '.cm-lineNumbers .cm-gutterElement': { minWidth: '40px', padding: '0 10px' },
  '.cm-activeLine, .cm-activeLineGutter': { background: 'none' },
  '&.cm-focused .cm-activeLine, &.cm-focused .cm-activeLineGutter': { background: 'var(--hover)' },
  '.cm-panels': { background: 'var(--page)', color: 'inherit', borderColor: 'var(--line)' },
  '.cm-button, .cm-textfield': { background: 'var(--surface)', borderRadius: '4px' },
  '.cm-line.cm-mistake': { background: 'var(--bad-soft) !important' },
  '.cm-mistake::after': {
    content: 'attr(data-mistake)',
    display: 'block',
    padding: '2px 0 6px',
    font: '500 12px/1.5 var(--sans)',
    whiteSpace: 'normal',
    color: 'var(--bad)',
  },
});

const setErrorMark = StateEffect.define<DecorationSet>();
const errorMark = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (mark, { effects, changes }) =>
    effects.find((effect) => effect.is(setErrorMark))?.value ?? mark.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

function mark(view: EditorView, error: LineError | undefined): void {
  if (!error) return view.dispatch({ effects: setErrorMark.of(Decoration.none) });
  const { doc } = view.state;
  const { from, to } = doc.line(Math.max(1, Math.min(error.line, doc.lines)));
  const line = Decoration.line({
    class: 'cm-mistake',
    attributes: { 'data-mistake': error.message },
  });
  view.dispatch({
    selection: { anchor: to },
    effects: [
      setErrorMark.of(Decoration.set(line.range(from))),
      EditorView.scrollIntoView(from, { y: 'nearest', yMargin: 80 }),
    ],
  });
}

/** Left to itself, Chromium keeps the colour of replaced text in an inline style, which the CSP refuses. */
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    const { from, to, empty } = state.selection.main;
    if (inputType !== 'insertText' || data === null || empty) return false;
    const insertion = state.update(state.replaceSelection(data), {
      userEvent: 'input.type',
      scrollIntoView: true,
    });
    const handlers = state.facet(EditorView.inputHandler);
    if (!handlers.some((handle) => handle(view, from, to, data, () => insertion)))
      view.dispatch(insertion);
    return true;
  },
});

/** In a shadow root CodeMirror adopts a style sheet; elsewhere it adds a <style>, which the CSP refuses. */
export function createEditor(
  host: HTMLElement,
  code: string,
  onEdit: (code: string) => void,
): PythonEditor {
  let shown = code;
  const view = new EditorView({
    doc: code,
    parent: host.attachShadow({ mode: 'open' }),
    extensions: [
      [lineNumbers(), highlightActiveLine(), highlightActiveLineGutter(), highlightSpecialChars()],
      [history(), search({ top: true }), bracketMatching(), closeBrackets(), indentOnInput()],
      [python(), indentUnit.of('    '), syntaxHighlighting(colours), theme, errorMark],
      keymap.of(
        [closeBracketsKeymap, defaultKeymap, historyKeymap, searchKeymap, indentWithTab].flat(),
      ),
      typingOverSelection,
      EditorView.contentAttributes.of({ 'aria-label': 'Python code' }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (!docChanged || state.doc.eq(state.toText(shown))) return;
        shown = state.doc.toString();
        onEdit(shown);
      }),
    ],
  });
  return {
    show(code) {
      if (code === shown) return;
      shown = code;
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: code } });
    },
    mark: (error) => mark(view, error),
    destroy: () => view.destroy(),
  };
}
