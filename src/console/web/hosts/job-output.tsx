import Anser from 'anser';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button } from '../ui/controls';

/** Within this many pixels of the end, the reader is following. */
const SLACK_PX = 8;

/** What anser leaves in: titles and links, short escapes, and a sequence whose end has yet to come. */
const OTHER_ESCAPES =
  // eslint-disable-next-line no-control-regex -- control characters are the subject
  /\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)?|\x1b\[[0-?]*$|\x1b\[[\d;]*:[\d;:]*m|\x1b(?!\[)[ -/]*[0-~]?/g;

/** As on a terminal, a progress bar that returns to the start of its line leaves only its last state. */
function lastStateOf(line: string): string {
  return line.split('\r').findLast(Boolean) ?? '';
}

/** Colours become classes, since the page may have no inline style. */
function Coloured({ text }: { text: string }): VNode {
  const lines = text.replace(OTHER_ESCAPES, '').trimEnd().split('\n').map(lastStateOf);
  const runs = Anser.ansiToJson(lines.join('\n'), { use_classes: true, remove_empty: true });
  return (
    <>
      {runs.map(({ content, fg, decorations }) => (
        <span class={[fg, decorations.includes('bold') && 'ansi-bold'].filter(Boolean).join(' ')}>
          {content}
        </span>
      ))}
    </>
  );
}

/** The end of one stream. It follows new output until the reader scrolls up. */
export function JobOutput(props: { stream: string; text: string; isCut: boolean }): VNode {
  const { stream, text, isCut } = props;
  // A cut may fall inside a line, or inside a colour code.
  const latest = isCut ? text.replace(/^[^\r\n]*[\r\n](?=[^])/, '') : text;
  // Only the end is kept, so new output would move the lines that are being read.
  const [held, setHeld] = useState<string>();
  const block = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => {
    if (held === undefined) block.current?.scrollTo(0, block.current.scrollHeight);
  }, [latest, held]);
  const onScroll = ({ currentTarget }: { currentTarget: HTMLPreElement }): void => {
    const { scrollHeight, scrollTop, clientHeight } = currentTarget;
    setHeld(scrollHeight - scrollTop - clientHeight <= SLACK_PX ? undefined : (held ?? latest));
  };
  const follow = (): void => {
    setHeld(undefined);
    block.current?.focus();
  };
  return (
    <figure class="text-block job-output">
      <figcaption>
        <span>{isCut ? `End of ${stream}` : stream}</span>
        {held !== undefined && (
          <Button kind="quiet" onClick={follow}>
            {held === latest ? 'Go to the end' : 'Show new output'}
          </Button>
        )}
      </figcaption>
      <pre ref={block} role="region" aria-label={stream} tabIndex={0} onScroll={onScroll}>
        <Coloured text={held ?? latest} />
      </pre>
    </figure>
  );
}
