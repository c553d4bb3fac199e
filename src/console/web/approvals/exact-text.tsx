import type { VNode } from 'preact';
import { count } from '../lib/format';
import { type Argument, codePointOf, splitAtUnseen } from './exact-arguments';

const LAYOUT: Partial<Record<string, string>> = { '\n': 'line-break', '\t': 'tab' };

/** A caller's text in the order of its characters, with a mark for each one that would not be seen. */
export function ExactText({ text, multiline }: { text: string; multiline?: boolean }): VNode {
  const pieces = splitAtUnseen(text).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const layout = multiline && LAYOUT[piece];
    return layout ? <span class={layout}>{piece}</span> : <mark>{codePointOf(piece)}</mark>;
  });
  return <span class="exact">{pieces}</span>;
}

function describe({ kind, value }: Argument): string {
  const lines = kind === 'text' ? value.replace(/\n$/, '').split('\n').length : 1;
  return [
    value === '' ? 'empty text' : kind,
    lines > 1 && count(lines, 'line'),
    // A Cyrillic letter can look just like a Latin one.
    /\P{ASCII}/u.test(value) && 'not all ASCII',
  ]
    .filter(Boolean)
    .join(', ');
}

export function ArgumentList({ items }: { items: readonly Argument[] }): VNode {
  if (items.length === 0) return <p class="muted">The call has no arguments.</p>;
  const hasMarks = items.some(({ name, value }) =>
    [name, value].some((text) => splitAtUnseen(text).some((s, at) => at % 2 && !LAYOUT[s])),
  );
  return (
    <>
      {hasMarks && (
        <p class="hint">
          A mark such as <mark>U+…</mark> stands for one character that is invisible, or that
          changes how text is shown.
        </p>
      )}
      {items.map((item) => (
        <figure class="text-block argument">
          <figcaption>
            <code>
              <ExactText text={item.name} />
            </code>
            <span>{describe(item)}</span>
          </figcaption>
          <pre class={item.kind === 'text' ? '' : 'json'}>
            <ExactText multiline text={item.value} />
          </pre>
        </figure>
      ))}
    </>
  );
}
