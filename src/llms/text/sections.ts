import { Fences, headingOf } from './fences';

export interface Section {
  /** From the page's title down. */
  readonly path: readonly string[];
  /** Names it after the `#` of a URL. Made of its headings, so it outlasts edits elsewhere. */
  readonly anchor: string;
  /** The page that it comes from, where the file says so. */
  readonly page?: string;
  readonly body: string;
}

const DEEPEST_LEVEL = 3;
const MAX_HEADING_LENGTH = 200;
const PAGE_URL = /^\**(?:source|url)\**:\** *<?(https?:\/\/[^\s>]+)>?\s*$/i;
/** A page names its URL within this many lines of its title. */
const PAGE_URL_LINES = 5;

function slug(path: readonly string[]): string {
  const words = path
    .join(' ')
    .toLowerCase()
    .match(/[\p{L}\p{N}]+/gu) ?? ['start'];
  return words
    .join('-')
    .slice(0, 80)
    .replace(/[\ud800-\udbff]$/, '');
}

/** Cuts an llms-full.txt at the headings of levels 1 to 3. Those with no text of their own are left out. */
export function splitSections(text: string): Section[] {
  const sections: Section[] = [];
  const anchors = new Map<string, number>();
  const headings: string[] = [];
  const fences = new Fences();
  let page: string | undefined;
  let [bodyStart, linesSinceTitle] = [0, Infinity];

  const endSection = (end: number): void => {
    const body = text.slice(bodyStart, end).trim();
    if (!body) return;
    const path = headings.filter(Boolean);
    const name = slug(path);
    const earlier = anchors.get(name) ?? 0;
    anchors.set(name, earlier + 1);
    sections.push({ path, page, body, anchor: earlier ? `${name}~${earlier}` : name });
  };

  for (let at = 0, next; at < text.length; at = next) {
    next = text.indexOf('\n', at) + 1 || text.length + 1;
    const line = text.slice(at, next - 1);
    const heading = headingOf(line);
    // A title with a URL under it starts a page even where the last one left a fence open.
    const startsPage =
      heading?.level === 1 && /^\s*Source: https?:/.test(text.slice(next, next + 20));
    if (startsPage) fences.open = undefined;
    if (fences.take(line)) continue;

    if (heading && heading.level <= DEEPEST_LEVEL) {
      // Many pages repeat their title below the URL.
      const repeatsTitle = page && !startsPage && linesSinceTitle < PAGE_URL_LINES;
      endSection(at);
      if (heading.level === 1 && !repeatsTitle) [page, linesSinceTitle] = [undefined, 0];
      headings.fill('', heading.level)[heading.level] = heading.text.slice(0, MAX_HEADING_LENGTH);
      bodyStart = next;
    } else if (linesSinceTitle++ < PAGE_URL_LINES && !page) {
      page = PAGE_URL.exec(line)?.[1];
      if (page && !text.slice(bodyStart, at).trim()) bodyStart = next;
    }
  }
  endSection(text.length);
  return sections;
}
