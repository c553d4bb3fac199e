import { headingKey } from '../text/fragment';
import type { Entry } from '../text/index-parser';
import { headingPath, type Section, sectionText, splitSections } from '../text/sections';
import { excerpt } from './excerpt';
import { type Passage, Ranking } from './ranking';
import { queryTerms } from './terms';

export type IndexLink = Pick<Entry, 'title' | 'url'>;

function titleKey(title: string): string {
  return title
    .toLowerCase()
    .replace(/[\\`*]/g, '')
    .trim();
}

/** An index often links a page's markdown form. */
function urlKey(url: string): string {
  return url.replace(/(?:\/index)?(?:\.html)?(?:\.mdx?)?\/?$/, '');
}

/** Finds in the site's index the pages that a full text gives no URL for. */
class PageFinder {
  private readonly urlsByTitle = new Map<string, Set<string>>();
  private readonly pagesByTitle = new Map<string, Set<unknown>>();
  private readonly listed: ReadonlySet<string>;

  constructor(sections: readonly Section[], links: readonly IndexLink[]) {
    const add = <T>(map: Map<string, Set<T>>, title: string, value: T): void => {
      map.set(titleKey(title), (map.get(titleKey(title)) ?? new Set<T>()).add(value));
    };
    for (const { title, url } of links) add(this.urlsByTitle, title, url);
    for (const { path, page, unmarkedPage } of sections) {
      add(this.pagesByTitle, path[0] ?? '', page ?? unmarkedPage);
    }
    this.listed = new Set(links.map(({ url }) => urlKey(url)));
  }

  pageOf({ page, unmarkedPage }: Section): string | undefined {
    if (!unmarkedPage) return page;
    const { title = '', follows } = unmarkedPage;
    const urls = this.urlsByTitle.get(titleKey(title));
    // An index that lists the page before, and not this heading, shows it to be part of that page.
    if (!urls) return follows && this.listed.has(urlKey(follows)) ? follows : undefined;
    const isUnique = urls.size === 1 && this.pagesByTitle.get(titleKey(title))?.size === 1;
    return isUnique ? [...urls][0] : undefined;
  }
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
  private pageFinder?: PageFinder;

  /** `base` is the file's URL after redirects. */
  constructor(text: string, base: string) {
    this.sections = splitSections(text, base);
  }

  useIndex(links: readonly IndexLink[]): void {
    this.pageFinder = new PageFinder(this.sections, links);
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
      const share = Math.max(
        SHORTEST_EXCERPT,
        Math.floor((2 * room) / (best.length - place + 1)) - head.length,
      );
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
    return { ...section, page: this.pageFinder?.pageOf(section) ?? section.page };
  }
}
