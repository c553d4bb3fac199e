import type { Database } from 'node-sqlite3-wasm';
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
  CREATE TABLE terms(term TEXT PRIMARY KEY, passages INTEGER) WITHOUT ROWID`;
// fts5vocab counts by reading all of a term's matches, which is what the counts are meant to avoid.
const COUNT_TERMS = `
  CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, passages, row);
  INSERT INTO terms SELECT term, doc FROM vocabulary`;
const PASSAGES_WITH = 'SELECT passages FROM terms WHERE term = ?';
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

export function writeRanking(database: Database, passages: Iterable<Passage>): void {
  database.exec(SCHEMA);
  const insert = database.prepare(
    'INSERT INTO passages(rowid, title, heading, body) VALUES (?, ?, ?, ?)',
  );
  let id = 0;
  for (const { title, heading, body } of passages) {
    insert.run([id++, ...[title, heading, body].map((text) => termsOf(text).join(' '))]);
  }
  insert.finalize();
  database.exec(COUNT_TERMS);
}

/**
 * BM25 over passages, in which headings weigh more. With `byPrefix` each term also matches longer
 * ones; else only a term that matches nothing does. A `limit` of -1 gives all matches.
 */
export function rank(
  database: Database,
  terms: readonly string[],
  limit: number,
  byPrefix = false,
): { total: number; best: Ranked[] } {
  const phrases = withinBudget(database, terms).map(({ term, cost }) => {
    const isLongEnough = term.length >= SHORTEST_PREFIX || /\p{Lo}/u.test(term);
    return `"${term}"${isLongEnough && (byPrefix || cost === 0) ? '*' : ''}`;
  });
  if (phrases.length === 0) return { total: 0, best: [] };
  const query = phrases.join(' OR ');
  const best = database.all(SEARCH, [query, limit]) as unknown as Ranked[];
  if (best.length !== limit) return { total: best.length, best };
  return { total: Number(database.get(COUNT, query)?.total), best };
}

function withinBudget(
  database: Database,
  terms: readonly string[],
): { term: string; cost: number }[] {
  let spent = 0;
  return terms
    .map((term) => ({ term, cost: Number(database.get(PASSAGES_WITH, term)?.passages ?? 0) }))
    .sort((a, b) => a.cost - b.cost)
    .filter(({ cost }) => {
      const isRarest = spent === 0;
      return (spent += cost) <= PASSAGE_BUDGET || isRarest;
    });
}
