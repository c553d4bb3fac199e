import type { Database } from 'node-sqlite3-wasm';
import { headingKey } from '../text/fragment';
import { headingPath, type Section, sectionsOf, sectionText } from '../text/sections';
import { type Entries, titleKey } from './entries';
import { excerpt } from './excerpt';
import { type Passage, rank, writeRanking } from './ranking';
import { Records } from './records';
import { queryTerms } from './terms';

export interface FullTextQuery {
  readonly query: string;
  readonly maxHits: number;
  readonly hitChars: number;
  /** For all the hits together. */
  readonly totalChars: number;
  /** The file's own URL. */
  readonly url: string;
}

export interface FullTextHit {
  readonly heading: string;
  readonly page?: string;
  /** The URL of the section in the file. */
  readonly url: string;
  readonly excerpt: string;
}

export interface FullTextHits {
  readonly total: number;
  readonly hits: readonly FullTextHit[];
}

/** As a model reads it. `place` counts from 0. */
export function hitText({ heading, page, url, excerpt }: FullTextHit, place: number): string {
  return `## ${place + 1}. ${heading}\n${page ? `Page: ${page}\n` : ''}Section: ${url}\n\n${excerpt}`;
}

type UnmarkedPage = NonNullable<Section['unmarkedPage']>;

/** Each further hit from a page counts this much less, so that the first hits show several pages. */
const SAME_PAGE_FACTOR = 0.6;
const CANDIDATES_PER_HIT = 3;
const SHORTEST_EXCERPT = 200;

/** `base` is the file's URL after redirects. */
export function writeFullText(database: Database, utf8: Buffer, base: string): void {
  const records = Records.create(database);
  const pagesByTitle = new Map<string, Set<unknown>>();

  function* passages(): Iterable<Passage> {
    for (const section of sectionsOf(utf8, base)) {
      const { path, page, unmarkedPage, anchor, body } = section;
      const id = records.append(section);
      records.setIfAbsent('anchor', anchor, id);
      for (const name of path) records.setIfAbsent('heading', headingKey(name), id);
      const [title = '', ...headings] = path;
      const key = titleKey(title);
      pagesByTitle.set(key, (pagesByTitle.get(key) ?? new Set()).add(page ?? unmarkedPage));
      const pageName = (page ?? '').split('/').slice(3).slice(-2).join(' ');
      yield { title: `${title} ${pageName}`, heading: headings.join(' '), body };
    }
  }
  writeRanking(database, passages());
  for (const [title, pages] of pagesByTitle) records.setIfAbsent('pages', title, pages.size);
  records.finish();
}

/** One llms-full.txt, of which only sections are ever shown. */
export class FullText {
  private readonly records: Records;

  /** `links` is the site's llms.txt, for the pages that the full text gives no URL for. */
  constructor(
    private readonly database: Database,
    private readonly links?: Entries,
  ) {
    this.records = new Records(database);
  }

  search({ query, maxHits, hitChars, totalChars, url }: FullTextQuery): FullTextHits {
    const terms = queryTerms(query);
    const { total, best: ranked } = rank(this.database, terms, maxHits * CANDIDATES_PER_HIT);
    const seen = new Map<string | undefined, number>();
    const best = ranked
      .map(({ id, score }) => {
        const section = this.withPage(this.records.at(id) as Section);
        const earlier = section.page ? (seen.get(section.page) ?? 0) : 0;
        seen.set(section.page, earlier + 1);
        return { section, score: score * SAME_PAGE_FACTOR ** earlier };
      })
      .sort((a, b) => b.score - a.score)
      .slice(0, maxHits);

    const hits: FullTextHit[] = [];
    let room = totalChars;
    for (const [place, { section }] of best.entries()) {
      const { page, anchor } = section;
      const bare = { heading: headingPath(section), page, url: `${url}#${anchor}`, excerpt: '' };
      // The better hits get the larger share of what room is left.
      const portion = Math.floor((2 * room) / (best.length - place + 1));
      const share = Math.max(SHORTEST_EXCERPT, portion - hitText(bare, place).length);
      const hit = { ...bare, excerpt: excerpt(section.body, terms, Math.min(hitChars, share)) };
      room -= hitText(hit, place).length + '\n\n'.length;
      if (room < 0 && place > 0) break;
      hits.push(hit);
    }
    return { total, hits };
  }

  /** Undefined where there is no such anchor. A site's own links name only the last heading. */
  section(anchor: string, url: string): string | undefined {
    const key = headingKey(anchor);
    const id =
      this.records.get<number>('anchor', anchor) ??
      (key ? this.records.get<number>('heading', key) : undefined);
    if (id === undefined) return undefined;
    const section = this.withPage(this.records.at(id) as Section);
    return sectionText(section, this.records.at<Section>(id + 1), url);
  }

  private withPage(section: Section): Section {
    const { page, unmarkedPage } = section;
    return { ...section, page: unmarkedPage ? this.findPage(unmarkedPage) : page };
  }

  private findPage({ title = '', follows }: UnmarkedPage): string | undefined {
    const urls = this.links?.urlsWithTitle(title);
    // An index that lists the page before, and not this heading, shows it to be part of that page.
    if (!urls) return follows && this.links?.lists(follows) ? follows : undefined;
    const isUnique = urls.length === 1 && this.records.get('pages', titleKey(title)) === 1;
    return isUnique ? urls[0] : undefined;
  }
}
