import { fenceOf, Fences, headingOf } from './fences';
import type { Lines } from './lines';
import { type PageMark, pageMarkAt } from './page-marks';

/** A heading, a page mark or both, from the line `at` up to the line `end`. */
export interface OutlineItem {
  readonly at: number;
  readonly end: number;
  readonly heading?: { readonly level: number; readonly text: string };
  readonly mark?: PageMark;
}

const UNDERLINE = /^([=~^-])\1{2,}$/;
const UNDERLINE_LEVELS: Readonly<Record<string, number>> = { '=': 1, '-': 2, '~': 3, '^': 3 };
/** A code block that shows a page mark as an example is no longer than this. */
const EXAMPLE_LINES = 100;

/** The form of reStructuredText, which Sphinx sites publish as it is. */
function underlinedHeading(lines: Lines, at: number): OutlineItem['heading'] {
  const underline = lines.get(at + 1)?.trimEnd() ?? '';
  if (!UNDERLINE.test(underline)) return undefined;
  const [above = '', text = ''] = [lines.get(at - 1)?.trimEnd(), lines.get(at)?.trimEnd()];
  const level = UNDERLINE_LEVELS[underline.charAt(0)] ?? 1;
  // A longer row of tildes is more likely a code fence.
  const fits = level === 3 ? underline.length === text.length : underline.length >= text.length;
  const isTitle = fits && /^[\p{L}\p{N}]/u.test(text) && (above === '' || above === underline);
  return isTitle ? { level, text } : undefined;
}

/** The lines of the fences that are closed soon: an odd number of bare fences follows each. */
function closedFences(lines: Lines): Set<number> {
  const closed = new Set<number>();
  const following = new Map<string, { bare: number; at: number }>();
  for (let at = lines.length - 1; at >= 0; at--) {
    const fence = fenceOf(lines.get(at) ?? '');
    if (!fence) continue;
    const next = following.get(fence.marker) ?? { bare: 0, at };
    if (next.bare % 2 === 1 && next.at - at <= EXAMPLE_LINES) closed.add(at);
    following.set(fence.marker, { bare: fence.info.trim() ? 0 : next.bare + 1, at });
  }
  return closed;
}

/** The headings and page marks of a text, without those in code blocks. */
export function outlineOf(lines: Lines): OutlineItem[] {
  const items: OutlineItem[] = [];
  const closed = closedFences(lines);
  const fences = new Fences();
  let openedAt = -1;
  for (let at = 0; at < lines.length; at++) {
    const line = lines.get(at) ?? '';
    const mark = fences.open && closed.has(openedAt) ? undefined : pageMarkAt(lines, at);
    // A page starts even where the last one left a fence open.
    if (mark?.url || mark?.kind === 'tag') fences.open = undefined;
    if (!fences.open) openedAt = at;
    if (fences.take(line)) continue;

    const marked = headingOf(line);
    const heading = marked ?? underlinedHeading(lines, at);
    if (!mark && !heading) continue;
    const end = mark?.end ?? at + (marked ? 1 : 2);
    const hasOverline = !mark && !marked && lines.get(at - 1) === lines.get(at + 1);
    items.push({ at: hasOverline ? at - 1 : at, end, heading, mark });
    at = end - 1;
  }
  return items;
}
