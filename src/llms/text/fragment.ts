import { Lines } from './lines';
import { outlineOf } from './outline';
import { sectionText, splitSections } from './sections';

const EXPLICIT_ID = /\{ ?#([^\s{}]+) ?\}|<a (?:id|name)=["']([^"']+)["']/;
const MAX_HEADING_LENGTH = 500;

/** Sites differ in what they make of a heading's punctuation, so only letters and digits count. */
export function headingKey(text: string): string {
  return text
    .slice(0, MAX_HEADING_LENGTH)
    .replace(/\]\([^()]*\)|\{ ?#[^{}]*\}|<\/?a\b[^<>]*>/g, '')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

function githubSlug(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N}_ -]/gu, '')
    .replaceAll(' ', '-');
}

/** From the heading that a link names to the next of its level, so with its subsections. */
function underHeading(text: string, fragment: string): string | undefined {
  const lines = new Lines(Buffer.from(text));
  const headings = outlineOf(lines).flatMap(({ at, heading }) =>
    heading ? { at, ...heading } : [],
  );
  const named = (name: string): typeof headings => {
    const exact = headings.filter((heading) => githubSlug(heading.text) === name);
    const key = headingKey(name);
    if (exact.length > 0) return exact;
    return headings.filter((heading) => key && headingKey(heading.text) === key);
  };
  const hasId = (line = ''): boolean => EXPLICIT_ID.exec(line)?.includes(fragment) ?? false;
  const hasIdAbove = (at: number): boolean => {
    const above = lines.get(at - 1) || lines.get(at - 2);
    return above?.startsWith('<a ') === true && hasId(above);
  };
  // The second heading with the same text is `name-1`, or `name_1` in MkDocs.
  const [, name = '', repeat] = /^(.*)[-_](\d+)$/.exec(fragment) ?? [];
  const start =
    headings.find(({ at }) => hasId(lines.get(at)) || hasIdAbove(at)) ??
    named(fragment)[0] ??
    named(name)[Number(repeat)];
  if (!start) return undefined;
  const next = headings.find(({ at, level }) => at > start.at && level <= start.level);
  return lines.text(start.at, next?.at ?? lines.length).trim();
}

/** The part of a document that a link's fragment, or the anchor of a search hit, names. */
export function sectionAtFragment(text: string, url: string, fragment: string): string | undefined {
  const linked = underHeading(text, fragment);
  const sections = splitSections(text, url);
  const at = sections.findIndex(({ anchor }) => anchor === fragment);
  const section = sections[at];
  if (!section || linked?.includes(section.body)) return linked;
  return sectionText(section, sections[at + 1], url);
}
