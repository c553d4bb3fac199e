import type { Entry } from './index-parser';

export const FULL_TEXT = 'llms-full.txt';

export function isFullText(url: string): boolean {
  const name = url
    .replace(/[?#].*/, '')
    .replace(/%([2-7][\da-f])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return name.toLowerCase().replace(/\/$/, '').endsWith(`/${FULL_TEXT}`);
}

/** The one that the index links, else its sibling. */
export function fullTextUrl(indexUrl: string, entries: readonly Entry[]): string {
  const sibling = new URL(FULL_TEXT, indexUrl).href;
  const linked = entries.map((entry) => entry.url).filter(isFullText);
  return (linked.includes(sibling) ? sibling : (linked[0] ?? sibling)).replace(/#.*/, '');
}
