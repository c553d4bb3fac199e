import { Database } from 'node-sqlite3-wasm';
import { termsOf } from './terms';

export interface Passage {
  readonly title: string;
  readonly heading: string;
  readonly body: string;
}

interface Ranked {
  /** The passage's place in the list that was indexed. */
  readonly id: number;
  readonly score: number;
}

// The table keeps no text, and splits only at the spaces between our own terms.
const SCHEMA = `
  CREATE VIRTUAL TABLE passages USING fts5(title, heading, body, content='', tokenize='ascii');
  CREATE VIRTUAL TABLE vocabulary USING fts5vocab(passages, row)`;
const SEARCH = `
  SELECT rowid AS id, -bm25(passages, 2, 2, 1) AS score FROM passages
  WHERE passages MATCH ? ORDER BY score DESC, id LIMIT ?`;
const COUNT = 'SELECT count(*) AS total FROM passages WHERE passages MATCH ?';

/**
 * A search scores about this many passages. In a large file that leaves out the query's commonest
 * terms, which cost the most and would hardly change the order.
 */
const PASSAGE_BUDGET = 800;
const SHORTEST_PREFIX = 3;

/** BM25 over passages, in which headings weigh more. SQLite's index is a fraction of the text's size. */
export class Ranking {
  private readonly database = new Database();
  private readonly passagesWith = new Map<string, number>();

  constructor(passages: Iterable<Passage>) {
    this.database.exec(`${SCHEMA}; BEGIN`);
    const insert = this.database.prepare(
      'INSERT INTO passages(rowid, title, heading, body) VALUES (?, ?, ?, ?)',
    );
    let id = 0;
    for (const { title, heading, body } of passages) {
      insert.run([id++, ...[title, heading, body].map((text) => termsOf(text).join(' '))]);
    }
    insert.finalize();
    this.database.exec('COMMIT');
    for (const { term, doc } of this.database.all('SELECT term, doc FROM vocabulary')) {
      this.passagesWith.set(term as string, doc as number);
    }
  }

  /** With `byPrefix` each term also matches longer ones; else only a term that matches nothing does. */
  rank(terms: string[], limit: number, byPrefix = false): { total: number; best: Ranked[] } {
    const phrases = this.withinBudget(terms).map((term) => {
      const isLongEnough = term.length >= SHORTEST_PREFIX || /\p{Lo}/u.test(term);
      return `"${term}"${isLongEnough && (byPrefix || !this.passagesWith.has(term)) ? '*' : ''}`;
    });
    if (phrases.length === 0) return { total: 0, best: [] };
    const query = phrases.join(' OR ');
    const best = this.database.all(SEARCH, [query, limit]) as unknown as Ranked[];
    if (best.length < limit) return { total: best.length, best };
    return { total: Number(this.database.get(COUNT, query)?.total), best };
  }

  private withinBudget(terms: readonly string[]): string[] {
    const costOf = (term: string): number => this.passagesWith.get(term) ?? 0;
    let spent = 0;
    return terms
      .toSorted((a, b) => costOf(a) - costOf(b))
      .filter((term) => {
        const isRarest = spent === 0;
        return (spent += costOf(term)) <= PASSAGE_BUDGET || isRarest;
      });
  }
}
