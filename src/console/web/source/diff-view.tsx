import { structuredPatch } from 'diff';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { TextBlock } from '../ui/text';

/** Beyond this many changed lines a diff is slow to find, and no help. */
const MAX_CHANGED_LINES = 2000;
const KINDS: Readonly<Record<string, string>> = { '+': 'added', '-': 'removed' };

export function DiffView({ before, after }: { before: string; after: string }): VNode {
  const patch = useMemo(() => {
    const options = { context: 4, maxEditLength: MAX_CHANGED_LINES, stripTrailingCr: true };
    return structuredPatch('', '', before, after, '', '', options);
  }, [before, after]);
  if (!patch) {
    return (
      <div class="stack">
        <TextBlock label="Too many changes to compare. Before" text={before} />
        <TextBlock label="After" text={after} />
      </div>
    );
  }
  if (patch.hunks.length === 0) return <p class="muted">Only the line endings differ.</p>;
  return (
    <div class="diff" tabIndex={0}>
      {patch.hunks.map(({ oldStart, newStart, lines }) => {
        let [oldLine, newLine] = [oldStart, newStart];
        return (
          <div class="hunk">
            {lines
              .filter((line) => !line.startsWith('\\'))
              .map((line) => (
                <div class={KINDS[line.charAt(0)]}>
                  <span>{line.startsWith('+') ? '' : oldLine++}</span>
                  <span>{line.startsWith('-') ? '' : newLine++}</span>
                  <span>{line.charAt(0)}</span>
                  <code>{line.slice(1)}</code>
                </div>
              ))}
          </div>
        );
      })}
    </div>
  );
}
