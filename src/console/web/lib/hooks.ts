import { useEffect, useState } from 'preact/hooks';
import { serverNow } from './api';

const TYPING_PAUSE_MS = 180;

/** The text, once it has stopped changing. */
export function useDebounced(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}

/** The server's time. The component is rendered again at this interval, while the tab is in view. */
export function useServerNow(milliseconds: number): number {
  const [, setRenderedAt] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setRenderedAt(Date.now()), milliseconds);
    return () => clearInterval(timer);
  }, [milliseconds]);
  return serverNow();
}

export type Binding = { value: string; onChange: (value: string) => void };

/**
 * The texts of a form, and a function that ties a control to one of them. The texts are trimmed,
 * as a pasted value often has a space at its end. A binding has the text as it was typed.
 */
export function useFields<Name extends string>(
  initial: Record<Name, string>,
): [Record<Name, string>, (name: Name) => Binding] {
  const [texts, setTexts] = useState(initial);
  const bind = (name: Name): Binding => ({
    value: texts[name],
    onChange: (value) => setTexts((last) => ({ ...last, [name]: value })),
  });
  const trimmed = Object.entries<string>(texts).map(([name, text]) => [name, text.trim()]);
  return [Object.fromEntries(trimmed) as Record<Name, string>, bind];
}
