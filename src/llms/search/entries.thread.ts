import { workerData } from 'node:worker_threads';
import { answerRequests } from '../thread';
import { Ranking } from './ranking';
import { queryTerms } from './terms';
import type { Entry } from '../text/index-parser';

const entries = workerData as readonly Entry[];
const ranking = new Ranking(
  entries.map(({ title, section, description, url }) => ({
    title,
    heading: '',
    body: `${section} ${description} ${url}`,
  })),
);

/** The places of the entries that match, best first. */
answerRequests((query: string) =>
  ranking.rank(queryTerms(query), entries.length + 1, true).best.map(({ id }) => id),
);
