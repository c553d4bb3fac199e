import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { splitSections } from '../../src/llms/text/sections';
import { startBox } from '../../test/support/box';
import { startDocsSite } from '../../test/support/docs-site';
import type { Benchmark } from '../support/benchmark';
import { McpClient } from '../support/mcp-client';
import { memoryMb, peakMemoryMb } from '../support/process-tree';
import { median } from '../support/statistics';
import { report } from '../support/targets';
import { timeMs } from '../support/timing';
import { generateCorpus } from './corpus';
import { linearScan } from './linear-scan';
import { manySites } from './many-sites';
import { firstSearch } from './support';

const FILE_BYTES = 40_000_000;
const QUERIES = 100;

interface Session {
  readonly pid: number;
  /** The first search, which builds the index. */
  readonly build: () => Promise<unknown>;
  readonly search: (query: string) => Promise<string>;
  /** A call that has nothing to do with the search, on a connection of its own. */
  readonly otherCall: () => Promise<unknown>;
}

function verdict(text: string, met: boolean): boolean {
  console.log(`${text}: ${met ? 'met' : 'MISSED'}`);
  return met;
}

function p99(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.99)] ?? NaN;
}

async function withFullText<T>(
  home: string,
  text: string,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  mkdirSync(home);
  const routes = { '/llms.txt': '- [All](llms-full.txt)', '/llms-full.txt': Buffer.from(text) };
  const site = await startDocsSite(home, routes);
  const box = await startBox({ home, env: site.env });
  try {
    const connect = (): Promise<McpClient> =>
      McpClient.connect({ ports: [box.mcpPort], form: '2025 session' });
    const [builder, other] = [await box.connect(), await connect()];
    let searcher: McpClient | undefined;
    return await work({
      pid: box.pid,
      build: () => firstSearch(builder, site.name),
      search: async (query) =>
        (searcher ??= await connect()).callTool('llms_search', {
          query,
          source: site.name,
          scope: 'full',
        }),
      otherCall: () => other.callTool('llms_list_sources', {}),
    });
  } finally {
    await box.stop();
    site.stop();
  }
}

async function quality(home: string, corpusFile: string, questionsFile: string): Promise<boolean> {
  const text = readFileSync(corpusFile, 'utf8');
  const questions = JSON.parse(readFileSync(questionsFile, 'utf8')) as {
    question: string;
    page: string;
  }[];
  const sections = splitSections(text);
  let [found, foundByScan] = [0, 0];
  await withFullText(home, text, async ({ search }) => {
    for (const { question, page } of questions) {
      if (!sections.some((section) => section.page === page))
        throw new Error(`The corpus lacks ${page}`);
      const hits = (await search(question))
        .split(/^(?=## \d+\. .*\n(?:Page|Section): )/m)
        .slice(1, 6);
      if (hits.some((hit) => hit.includes(`\nPage: ${page}\n`))) found++;
      if (
        linearScan(sections, question)
          .slice(0, 5)
          .some((hit) => hit.page === page)
      )
        foundByScan++;
    }
  });
  const summary = `Right page in the top five: ${found} of ${questions.length}; by substrings ${foundByScan}. At least 85%`;
  return verdict(summary, found >= 0.85 * questions.length);
}

/** Times other calls, one every two milliseconds, until the work is done. */
async function latenciesDuring(work: Promise<unknown>, { otherCall }: Session): Promise<number[]> {
  let done = false;
  const finished = work.finally(() => (done = true));
  finished.catch(() => undefined);
  const latencies = [];
  while (!done) latencies.push(await timeMs(otherCall).finally(() => sleep(2)));
  await finished;
  return latencies;
}

function scale(home: string): Promise<boolean> {
  const { text, queries } = generateCorpus(FILE_BYTES, QUERIES);
  return withFullText(home, text, async (session) => {
    const { pid, search } = session;
    await latenciesDuring(sleep(3000), session);
    const idle = p99(await latenciesDuring(sleep(5000), session));
    const before = memoryMb(pid, 'Rss') * 1e6;
    const build = timeMs(session.build);
    const building = p99(await latenciesDuring(build, session));

    for (const query of queries) await search(query.split(' ').reverse().slice(1).join(' '));
    const [searches, scans]: [number[], number[]] = [[], []];
    for (const query of queries) {
      const checked = async (): Promise<void> => {
        if (!(await search(query)).includes('## 1. ')) throw new Error(`No hit for "${query}"`);
      };
      searches.push(await timeMs(checked));
    }
    const sections = splitSections(text);
    for (const query of queries)
      scans.push(await timeMs(() => Promise.resolve(linearScan(sections, query))));

    const [warm, scan, peak] = [median(searches), median(scans), peakMemoryMb(pid) * 1e6];
    const mb = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
    console.log(
      `${mb(text.length)}, ${sections.length} sections; first search ${((await build) / 1000).toFixed(1)} s`,
    );
    return [
      verdict(
        `Warm search ${warm.toFixed(1)} ms (slowest ${Math.max(...searches).toFixed(1)}), linear scan ${scan.toFixed(1)} ms. At most a tenth`,
        warm <= scan / 10,
      ),
      verdict(
        `Peak memory ${mb(peak)}, of which ${mb(before)} before. Under 10x the file`,
        peak < 10 * text.length,
      ),
      verdict(
        `p99 of other calls ${building.toFixed(1)} ms while indexing, ${idle.toFixed(1)} ms idle. Within 3x`,
        building <= 3 * idle,
      ),
    ].every(Boolean);
  });
}

export const docs: Benchmark = async ({ scratch, rounds, corpus, questions }) => {
  if (!corpus) console.log('Quality is not measured: it needs --corpus.');
  const good = corpus ? await quality(join(scratch, 'quality'), corpus, questions) : true;
  const scales = await scale(join(scratch, 'scale'));
  return report(await manySites({ scratch, rounds })) && scales && good;
};
