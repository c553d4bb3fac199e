import type { Database } from 'node-sqlite3-wasm';
import { fullTextUrl } from '../text/full-text-url';
import { type Entry, parseIndex } from '../text/index-parser';
import { proseEntries } from '../text/prose';
import { type Passage, rank, writeRanking } from './ranking';
import { Records, type RecordsWriter } from './records';
import { queryTerms } from './terms';

export interface EntriesSummary {
  readonly fullTextUrl: string;
  readonly hasLinks: boolean;
  /** Whether the llms.txt is itself the documentation. */
  readonly hasProse: boolean;
  readonly hasHeading: boolean;
}

export interface EntryHits {
  /** The number of matches in each file. */
  readonly totals: readonly number[];
  /** `source` is the place of the entry's file. */
  readonly best: readonly (Entry & { readonly source: number })[];
}

/** A file's links have the ids below `linksEnd`, and its prose those from there up to `end`. */
interface IdRange {
  readonly linksEnd: number;
  readonly end: number;
}

export const titleKey = (title: string): string =>
  title
    .replace(/[\\`*]/g, '')
    .trim()
    .toLowerCase();

/** An index often links a page's markdown form. */
function urlKey(url: string): string {
  return url.replace(/(?:\/index)?(?:\.html)?(?:\.mdx?)?\/?$/, '');
}

function writeLinks(records: RecordsWriter, links: readonly Entry[]): void {
  const urlsByTitle = new Map<string, Set<string>>();
  for (const { title, url } of links) {
    const key = titleKey(title);
    urlsByTitle.set(key, (urlsByTitle.get(key) ?? new Set<string>()).add(url));
    records.setIfAbsent('url', urlKey(url), true);
  }
  for (const [title, urls] of urlsByTitle) records.setIfAbsent('title', title, [...urls]);
}

/**
 * Several files share one ranking, since BM25 scores from separate ones cannot be compared. Only
 * `search` may be asked of such an index. Each `url` is the file's after redirects.
 */
export function writeEntries(
  database: Database,
  files: readonly { readonly url: string; read(): string }[],
): void {
  const records = Records.create(database);
  const ranges: IdRange[] = [];

  function* passages(): Iterable<Passage> {
    for (const file of files) {
      const text = file.read();
      const { entries, markdown } = parseIndex(text, file.url);
      const prose = proseEntries(text, file.url, entries);
      const linksEnd = (ranges.at(-1)?.end ?? 0) + entries.length;
      ranges.push({ linksEnd, end: linksEnd + prose.length });
      if (files.length === 1) {
        writeLinks(records, entries);
        database.run('INSERT INTO markdown VALUES (?)', JSON.stringify(markdown));
        records.setIfAbsent('summary', '', {
          fullTextUrl: fullTextUrl(file.url, entries),
          hasLinks: entries.length > 0,
          hasProse: prose.length > 0,
          hasHeading: /^(#{1,6} |={3,}$)/m.test(markdown),
        } satisfies EntriesSummary);
      }
      for (const entry of [...entries, ...prose]) {
        records.append(entry);
        const { title, section, description, url } = entry;
        yield { title, heading: '', body: `${section} ${description} ${url}` };
      }
    }
  }
  // Kept out of the lookups table, where every key comparison would read this long value.
  database.exec('CREATE TABLE markdown(text TEXT)');
  writeRanking(database, passages());
  records.setIfAbsent('ranges', '', ranges);
  records.finish();
}

/** The entries of one llms.txt, or of several. */
export class Entries {
  private readonly records: Records;

  constructor(private readonly database: Database) {
    this.records = new Records(database);
  }

  summary(): EntriesSummary {
    return this.records.get('summary') as EntriesSummary;
  }

  markdown(): string {
    return JSON.parse(this.database.get('SELECT text FROM markdown')?.text as string) as string;
  }

  urlsWithTitle(title: string): readonly string[] | undefined {
    return this.records.get('title', titleKey(title));
  }

  lists(url: string): boolean {
    return this.records.get('url', urlKey(url)) === true;
  }

  search(query: string, maxHits: number): EntryHits {
    const ranges = this.records.get('ranges') as IdRange[];
    const entryAt = (id: number): Entry => this.records.at(id) as Entry;
    const totals = ranges.map(() => 0);
    const best = [];
    const seen = new Set<string>();
    for (const { id } of rank(this.database, queryTerms(query), -1, true).best) {
      const source = ranges.findIndex(({ end }) => id < end);
      if (id >= (ranges[source] as IdRange).linksEnd) {
        // Of a section's passages, only the best is a hit.
        const { url } = entryAt(id);
        if (seen.has(url)) continue;
        seen.add(url);
      }
      totals[source] = (totals[source] ?? 0) + 1;
      if (best.length < maxHits) best.push({ ...entryAt(id), source });
    }
    return { totals, best };
  }
}
