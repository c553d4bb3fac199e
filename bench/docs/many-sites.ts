import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { type Box, startBox } from '../../test/support/box';
import { type Route, startDocsSite } from '../../test/support/docs-site';
import type { Options } from '../support/benchmark';
import { McpClient } from '../support/mcp-client';
import { peakMemoryMb } from '../support/process-tree';
import { Rounds } from '../support/rounds';
import type { Comparison } from '../support/targets';
import { timeMs } from '../support/timing';
import { generateCorpus } from './corpus';
import { firstSearch } from './support';

const SITES = 20;
const SITE_BYTES = 10_000_000;
const QUERIES = 100;

type Scope = 'full' | 'index';
type Search = (site: number, scope: Scope, query: string) => Promise<void>;

interface Sites {
  readonly box: Box;
  readonly queries: Readonly<Record<Scope, readonly string[]>>;
  /** The time of the first site's first search, with its download and indexing. */
  readonly unindexedMs: number;
  /** Opens a connection. Its searches fail unless the site has a hit. */
  readonly connect: () => Promise<Search>;
}

/** The sites differ in one line, so each has its own index and all do the same work for a query. */
function routesOf(text: string): Record<string, Route> {
  const shared = Buffer.from(text);
  const links = [...text.matchAll(/^# (.*)\nSource: (.*)$/gm)]
    .map(([, title, url]) => `- [${title}](${url})`)
    .join('\n');
  const routes: Record<string, Route> = {};
  for (let site = 0; site < SITES; site++) {
    routes[`/${site}/llms.txt`] = `# Site ${site}\n\n${links}`;
    routes[`/${site}/llms-full.txt`] = (_request, response) => {
      response.write(`# Site ${site}\n\nAll of its pages.\n\n`);
      response.end(shared);
    };
  }
  return routes;
}

async function withIndexedSites<T>(
  scratch: string,
  work: (sites: Sites) => Promise<T>,
): Promise<T> {
  const home = mkdtempSync(join(scratch, 'sites-'));
  const { text, queries } = generateCorpus(SITE_BYTES, QUERIES);
  const titles = [...text.matchAll(/^# (.*)$/gm)].slice(0, QUERIES).map(([, title = '']) => title);
  const server = await startDocsSite(home, routesOf(text));
  const box = await startBox({ home, env: server.env });
  const sources = Array.from({ length: SITES }, (_, site) => `${server.name}/${site}`);

  async function connect(): Promise<Search> {
    const client = await McpClient.connect({ ports: [box.mcpPort], form: '2025 session' });
    return async (site, scope, query) => {
      const source = sources[site];
      const reply = await client.callTool('llms_search', { query, source, scope });
      const hit = scope === 'full' ? `Section: https://${source}/` : `In: ${source}`;
      if (!reply.includes(hit)) throw new Error(`No hit for "${query}" in ${source}`);
    };
  }

  try {
    console.error(`Indexing ${SITES} sites`);
    const client = await box.connect();
    const unindexedMs = await timeMs(() => firstSearch(client, `${server.name}/0`));
    await pLimit(4).map(sources, (source) => firstSearch(client, source));
    await client.close();
    return await work({ box, queries: { full: queries, index: titles }, unindexedMs, connect });
  } finally {
    await box.stop();
    server.stop();
  }
}

/** The mean time of a search, with the same queries spread over all sites or sent to one. */
async function inTurn(sites: Sites, scope: Scope, rounds: number): Promise<Comparison> {
  const search = await sites.connect();
  const queries = sites.queries[scope];
  const meanMs = (count: number): (() => Promise<number>) => {
    let round = 0;
    return async () => {
      // Each round gives a site other queries, or its cache would hold the few that it gets.
      round++;
      const total = await timeMs(async () => {
        for (const [at, query] of queries.entries())
          await search((at + round) % count, scope, query);
      });
      return total / queries.length;
    };
  };
  const turns = new Rounds();
  const [ours, theirs] = [turns.add('', meanMs(SITES)), turns.add('one site', meanMs(1))];
  await turns.run(rounds);
  const work =
    scope === 'full' ? `Searching ${SITES} sites of 10 MB in turn` : 'The same with `scope=index`';
  return { work, unit: 'ms', ours, theirs, bound: { atMost: 3 } };
}

/** The one row "Searching 20 sites of 10 MB in turn". */
export function sitesInTurn({
  scratch,
  rounds,
}: Pick<Options, 'scratch' | 'rounds'>): Promise<Comparison[]> {
  return withIndexedSites(scratch, async (sites) => [await inTurn(sites, 'full', rounds)]);
}

/** That row, and those of the other scope, of a restart and of memory. */
export function manySites({
  scratch,
  rounds,
}: Pick<Options, 'scratch' | 'rounds'>): Promise<Comparison[]> {
  return withIndexedSites(scratch, async (sites) => {
    const { box, queries, unindexedMs, connect } = sites;
    const searches = [await inTurn(sites, 'full', rounds), await inTurn(sites, 'index', rounds)];
    const peak = peakMemoryMb(box.pid);

    const restarted = [];
    for (const [site, query] of queries.full.slice(0, Math.min(rounds, 3)).entries()) {
      await box.restart();
      const search = await connect();
      restarted.push(await timeMs(() => search(site, 'full', query)));
    }
    return [
      ...searches,
      {
        work: 'The first search of a site after a restart',
        unit: 'ms',
        ours: { label: '', values: restarted },
        theirs: { label: 'with no index yet', values: [unindexedMs] },
      },
      {
        work: `Peak memory while ${SITES} sites are indexed and searched`,
        unit: 'MB',
        ours: { label: '', values: [peak] },
        bound: { atMost: 400 },
      },
    ];
  });
}
