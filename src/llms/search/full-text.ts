import { Fences } from '../text/fences';
import { headingKey } from '../text/fragment';
import type { Entry } from '../text/index-parser';
import { headingPath, type Section, sectionText, splitSections } from '../text/sections';
import { type Passage, Ranking } from './ranking';
import { queryTerms, termsOf } from './terms';

const GAP = '…';
/** Room for the marks of what is left out, and for fences that are opened and closed again. */
const MARGIN = 40;
/** A longer line is taken in chunks, so that the match in it can be reached. */
const CHUNK = /[^\n]{1,200}(?:\n|(?<= )|$)|[^\n]{1,200}|\n/gu;

/** The run of chunks within `size` that holds the most of the terms, rare ones counting more. */
function bestRun(chunks: string[], terms: readonly string[], size: number): [number, number] {
  const found = chunks.map((chunk) => {
    const own = termsOf(chunk);
    return terms.filter((term) => own.some((candidate) => candidate.startsWith(term)));
  });
  const counts = new Map<string, number>();
  for (const term of found.flat()) counts.set(term, (counts.get(term) ?? 0) + 1);
  const scores = found.map((list) =>
    list.reduce((sum, term) => sum + 1 + 1 / (counts.get(term) ?? 1), 0),
  );
  const centre = scores.reduce((best, score, at) => (score > (scores[best] ?? 0) ? at : best), 0);

  let [first, last, used] = [centre, centre, chunks[centre]?.length ?? 0];
  const fits = (at: number, room: number): boolean =>
    used + (chunks[at]?.length ?? Infinity) <= room;
  // What follows a match usually explains it, so less is taken from before it.
  while (fits(first - 1, size / 3)) used += chunks[--first]?.length ?? 0;
  while (fits(last + 1, size)) used += chunks[++last]?.length ?? 0;
  while (fits(first - 1, size)) used += chunks[--first]?.length ?? 0;
  return [first, last + 1];
}

function fenceOpenAfter(text: string): Fences['open'] {
  const fences = new Fences();
  for (const line of text.split('\n')) fences.take(line);
  return fences.open;
}

/** At most `size` characters around the best match, with its lines and code fences whole. */
export function excerpt(body: string, terms: readonly string[], size: number): string {
  if (body.length <= size && !(body.includes('```') && fenceOpenAfter(body))) return body;
  const room = Math.max(1, size - MARGIN);
  const chunks = body.match(CHUNK) ?? [];
  const [from, to] = bestRun(chunks, terms, room);

  const open = fenceOpenAfter(chunks.slice(0, from).join(''));
  const reopen = open ? `${(open.marker + open.info).slice(0, 20)}\n` : '';
  const text = reopen + chunks.slice(from, to).join('').slice(0, room).trimEnd();
  const lines = [from > 0 && GAP, text, fenceOpenAfter(text)?.marker, to < chunks.length && GAP];
  return lines.filter(Boolean).join('\n');
}

export type IndexLink = Pick<Entry, 'title' | 'url'>;
type PageFinder = (page: NonNullable<Section['unmarkedPage']>) => string | undefined;

const titleKey = (title: string): string =>
  title
    .replace(/[\\`*]/g, '')
    .trim()
    .toLowerCase();

/** An index often links a page's markdown form. */
function urlKey(url: string): string {
  return url.replace(/(?:\/index)?(?:\.html)?(?:\.mdx?)?\/?$/, '');
}

/** Finds in the site's index the pages that a full text gives no URL for. */
function pageFinder(sections: readonly Section[], links: readonly IndexLink[]): PageFinder {
  const urlsByTitle = new Map<string, Set<string>>();
  const pagesByTitle = new Map<string, Set<unknown>>();
  const add = <T>(map: Map<string, Set<T>>, title: string, value: T): void => {
    map.set(titleKey(title), (map.get(titleKey(title)) ?? new Set<T>()).add(value));
  };
  for (const { title, url } of links) add(urlsByTitle, title, url);
  for (const { path, page, unmarkedPage } of sections) {
    add(pagesByTitle, path[0] ?? '', page ?? unmarkedPage);
  }
  const listed = new Set(links.map(({ url }) => urlKey(url)));

  return ({ title = '', follows }) => {
    const urls = urlsByTitle.get(titleKey(title));
    // An index that lists the page before, and not this heading, shows it to be part of that page.
    if (!urls) return follows && listed.has(urlKey(follows)) ? follows : undefined;
    const isUnique = urls.size === 1 && pagesByTitle.get(titleKey(title))?.size === 1;
    return isUnique ? [...urls][0] : undefined;
  };
}

export interface FullTextQuery {
  readonly query: string;
  readonly maxHits: number;
  readonly hitChars: number;
  /** For all the hits together. */
  readonly totalChars: number;
  /** The file's own URL. */
  readonly url: string;
}

export interface FullTextHits {
  readonly total: number;
  readonly hits: readonly string[];
}

/** Each further hit from a page counts this much less, so that the first hits show several pages. */
const SAME_PAGE_FACTOR = 0.6;
const CANDIDATES_PER_HIT = 3;
const SHORTEST_EXCERPT = 200;

function* passagesOf(sections: readonly Section[]): Iterable<Passage> {
  for (const { path, page = '', body } of sections) {
    const pageName = page.split('/').slice(3).slice(-2).join(' ');
    yield { title: `${path[0] ?? ''} ${pageName}`, heading: path.slice(1).join(' '), body };
  }
}

/** One llms-full.txt, of which only sections are ever shown. */
export class FullText {
  private readonly sections: readonly Section[];
  private ranking?: Ranking;
  private findPage?: PageFinder;

  /** `base` is the file's URL after redirects. */
  constructor(text: string, base: string) {
    this.sections = splitSections(text, base);
  }

  useIndex(links: readonly IndexLink[]): void {
    this.findPage = pageFinder(this.sections, links);
  }

  search({ query, maxHits, hitChars, totalChars, url }: FullTextQuery): FullTextHits {
    const terms = queryTerms(query);
    this.ranking ??= new Ranking(passagesOf(this.sections));
    const { total, best: ranked } = this.ranking.rank(terms, maxHits * CANDIDATES_PER_HIT);
    const seen = new Map<string | undefined, number>();
    const best = ranked
      .map(({ id, score }) => {
        const section = this.withPage(this.sections[id] as Section);
        const earlier = section.page ? (seen.get(section.page) ?? 0) : 0;
        seen.set(section.page, earlier + 1);
        return { section, score: score * SAME_PAGE_FACTOR ** earlier };
      })
      .sort((a, b) => b.score - a.score)
      .slice(0, maxHits);

    const hits: string[] = [];
    let room = totalChars;
    for (const [place, { section }] of best.entries()) {
      const page = section.page ? `Page: ${section.page}\n` : '';
      const head = `## ${place + 1}. ${headingPath(section)}\n${page}Section: ${url}#${section.anchor}\n\n`;
      // The better hits get the larger share of what room is left.
      const portion = Math.floor((2 * room) / (best.length - place + 1));
      const share = Math.max(SHORTEST_EXCERPT, portion - head.length);
      const hit = head + excerpt(section.body, terms, Math.min(hitChars, share));
      room -= hit.length + '\n\n'.length;
      if (room < 0 && place > 0) break;
      hits.push(hit);
    }
    return { total, hits };
  }

  /** Undefined where there is no such anchor. A site's own links name only the last heading. */
  section(anchor: string, url: string): string | undefined {
    const key = headingKey(anchor);
    let at = this.sections.findIndex((section) => section.anchor === anchor);
    if (at < 0 && key) {
      at = this.sections.findIndex(({ path }) => path.some((name) => headingKey(name) === key));
    }
    const section = this.sections[at];
    return section && sectionText(this.withPage(section), this.sections[at + 1], url);
  }

  private withPage(section: Section): Section {
    const { page, unmarkedPage } = section;
    return { ...section, page: unmarkedPage ? this.findPage?.(unmarkedPage) : page };
  }
}
