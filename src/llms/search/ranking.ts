import MiniSearch from 'minisearch';
import { termsOf } from './terms';

export interface Passage {
  readonly title: string;
  readonly heading: string;
  readonly body: string;
}

export interface Ranked {
  /** The passage's place in the list that was indexed. */
  readonly id: number;
  readonly score: number;
}

const BOOST = { title: 2, heading: 2, body: 1 };
/**
 * A search reads about this many entries of the index. In a large file that leaves out the query's
 * commonest terms, which cost the most and would hardly change the order.
 */
const POSTINGS_BUDGET = 2500;
const SHORTEST_PREFIX = 3;

/** BM25 over passages, in which headings weigh more. */
export class Ranking extends MiniSearch<Passage & { id: number }> {
  constructor(passages: Iterable<Passage>) {
    super({ fields: Object.keys(BOOST), tokenize: termsOf, processTerm: (term) => term });
    let id = 0;
    for (const passage of passages) this.add({ ...passage, id: id++ });
  }

  /** Best first. With `byPrefix` each term also matches longer ones; else only one that matches nothing. */
  rank(terms: readonly string[], byPrefix = false): Ranked[] {
    const rarestFirst = terms
      .map((term) => ({ term, cost: this.postings(term) }))
      .sort((a, b) => a.cost - b.cost);
    let spent = 0;
    const chosen = rarestFirst.filter(({ cost }) => {
      const isFirst = spent === 0;
      return (spent += cost) <= POSTINGS_BUDGET || isFirst;
    });
    return this.search(chosen.map(({ term }) => term).join(' '), {
      boost: BOOST,
      tokenize: (query) => query.split(' ').filter(Boolean),
      prefix: (term) =>
        (term.length >= SHORTEST_PREFIX || /\p{Lo}/u.test(term)) &&
        (byPrefix || !this._index.has(term)),
    });
  }

  private postings(term: string): number {
    let count = 0;
    for (const documents of this._index.get(term)?.values() ?? []) count += documents.size;
    return count;
  }
}
