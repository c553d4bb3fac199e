import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { count, fromNow, number } from '../lib/format';
import { useServerNow } from '../lib/hooks';
import { Button } from './controls';
import { toast } from './feedback';

/** Laying out megabytes of text would freeze the tab. */
const MAX_SHOWN = 100_000;
const COPIED_MS = 1500;
const TIME_REFRESH_MS = 20_000;

/** Text as it is, with a button that copies all of it. */
export function TextBlock({ label, text }: { label: string; text: string }): VNode {
  const block = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), COPIED_MS);
    } catch {
      // A page on plain HTTP has no clipboard, unless it is on localhost.
      if (block.current) getSelection()?.selectAllChildren(block.current);
      toast('Selected. Copy it with your keyboard.');
    }
  };
  return (
    <figure class="text-block">
      <figcaption>
        <span>{label}</span>
        <Button
          kind="quiet"
          icon={copied ? 'check' : 'copy'}
          label={`Copy: ${label}`}
          onClick={() => void copy()}
        />
      </figcaption>
      <pre ref={block}>{text.slice(0, MAX_SHOWN)}</pre>
      {text.length > MAX_SHOWN && (
        <p class="hint">
          The first {number(MAX_SHOWN)} of {count(text.length, 'character')}. Copy takes them all.
        </p>
      )}
    </figure>
  );
}

/** Relative to now, and kept so: a page that is left open must not go on saying "just now". */
export function Time({ at }: { at: string | null }): VNode {
  const now = useServerNow(TIME_REFRESH_MS);
  if (at === null) return <span class="muted">–</span>;
  return (
    <time class="muted" dateTime={at} title={new Date(at).toLocaleString()}>
      {fromNow(at, now)}
    </time>
  );
}

export function Chips({ names, limit = 3 }: { names: readonly string[]; limit?: number }): VNode {
  return (
    <span class="chips">
      {names.slice(0, limit).map((name) => (
        <code>{name}</code>
      ))}
      {names.length > limit && <span class="muted">+{number(names.length - limit)} more</span>}
    </span>
  );
}
