import type { Entry } from './index-parser';
import { headingPath, splitSections } from './sections';

/** An index's introduction is rarely longer than this. */
const INTRODUCTION_CHARS = 1000;
/** Short enough to be shown whole, so that a hit shows its match. */
const PASSAGE = /\S.{0,299}(?= |$)|\S{1,300}/gu;
const LINK_ITEM = /^[ \t]*(?:[-*+]|\d+[.)]) +\[[^\]\n]*\]\(.*$/gm;

const lengthOf = (entries: readonly Entry[]): number =>
  entries.reduce((sum, { title, description }) => sum + title.length + description.length, 0);

/**
 * The text of an llms.txt that is itself the documentation, as entries that link to its sections.
 * An ordinary index has none.
 */
export function proseEntries(text: string, base: string, links: readonly Entry[]): Entry[] {
  const passages = splitSections(text, base).flatMap((section) => {
    const prose = section.body.replace(LINK_ITEM, '').replace(/\s+/g, ' ').trim();
    return (prose.match(PASSAGE) ?? []).map((description) => ({
      title: section.path.at(-1) ?? headingPath(section),
      url: `${base}#${section.anchor}`,
      description,
      section: section.path.slice(1, -1).join(' > '),
    }));
  });
  const outward = links.filter(({ url }) => url.split('#')[0] !== base);
  const urlChars = outward.reduce((sum, { url }) => sum + url.length, 0);
  const isMostlyProse =
    lengthOf(passages) > INTRODUCTION_CHARS + 2 * (lengthOf(outward) + urlChars);
  return outward.length === 0 || isMostlyProse ? passages : [];
}
