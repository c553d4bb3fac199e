import { join } from 'node:path';
import { startPgBouncer } from '../../test/support/pgbouncer';
import { type Postgres, sql, startPostgres } from '../../test/support/postgres';
import type { Options } from '../support/benchmark';
import { ADD_TOOL, startBox } from '../support/box';
import { measure } from '../support/load';
import type { Endpoint } from '../support/mcp-client';
import { stopServers } from '../support/processes';
import { Rounds } from '../support/rounds';
import type { Comparison, Series } from '../support/targets';

const CONNECTIONS = 16;
const MAX_RATIO = 1.5;
/** Six measurements take turns, so longer ones would make a long run. */
const MAX_SECONDS = 1.5;
const STATEMENTS = `SELECT coalesce(sum(calls), 0)::int AS count FROM pg_stat_statements
  WHERE query NOT LIKE '%pg_stat_statements%'
    AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())`;

async function serveAdd(home: string, DATABASE_URL?: string): Promise<Endpoint> {
  const box = await startBox(home, { DATABASE_URL });
  await box.upload('add', ADD_TOOL);
  return box.endpoint('2025 sessionless');
}

/** PostgreSQL's own count of what it ran, which takes in the call log and the polling. */
async function queriesPerThousandCalls(
  endpoint: Endpoint,
  url: string,
  seconds: number,
): Promise<Series> {
  const count = async (): Promise<number> =>
    ((await sql(url, STATEMENTS)) as [{ count: number }])[0].count;
  await sql(url, 'CREATE EXTENSION pg_stat_statements');
  const before = await count();
  const { callsPerSecond } = await measure(endpoint, { tool: 'add', connections: 1, seconds });
  const queries = (await count()) - before;
  return { label: '', values: [(1000 * queries) / (callsPerSecond * seconds)] };
}

interface Contender {
  readonly endpoint: Endpoint;
  readonly rate: Series;
  readonly p50: Series;
}

async function compare(
  postgres: Postgres,
  pooled: (url: string) => string,
  options: Options,
): Promise<Comparison[]> {
  const seconds = Math.min(options.seconds, MAX_SECONDS);
  const rounds = new Rounds();
  const start = async (home: string, label: string, url?: string): Promise<Contender> => {
    const endpoint = await serveAdd(join(options.scratch, home), url);
    const run = (connections: number): ReturnType<typeof measure> =>
      measure(endpoint, { tool: 'add', connections, seconds });
    return {
      endpoint,
      rate: rounds.add(label, async () => (await run(CONNECTIONS)).callsPerSecond),
      p50: rounds.add(label, async () => (await run(1)).p50Ms),
    };
  };
  const file = await start('file-store', 'the file store');
  const [direct, behind] = [await postgres.createDatabase(), await postgres.createDatabase()];
  const stores = [
    { where: 'on PostgreSQL', url: direct, ...(await start('postgres', '', direct)) },
    { where: 'behind PgBouncer', url: behind, ...(await start('pgbouncer', '', pooled(behind))) },
  ];
  await rounds.run(options.rounds);
  const comparisons: Comparison[] = [];
  for (const { where, url, endpoint, rate, p50 } of stores) {
    comparisons.push(
      {
        work: `\`add\` ${where}, ${CONNECTIONS} connections`,
        unit: 'calls/s',
        ours: rate,
        theirs: file.rate,
        bound: { atLeast: Math.ceil(100 / MAX_RATIO) / 100 },
      },
      {
        work: 'The same on one connection: p50',
        unit: 'ms',
        ours: p50,
        theirs: file.p50,
        bound: { atMost: MAX_RATIO },
      },
      {
        work: 'Queries for 1,000 of those calls',
        unit: 'queries',
        ours: await queriesPerThousandCalls(endpoint, url, seconds),
      },
    );
  }
  return comparisons;
}

/** The same call, with an issued key, on each store. PgBouncer is in transaction mode. */
export async function measurePostgres(options: Options): Promise<Comparison[]> {
  const postgres = await startPostgres();
  try {
    await sql(postgres.url, "ALTER SYSTEM SET shared_preload_libraries = 'pg_stat_statements'");
    await postgres.crash();
    await postgres.start();
    const pooler = await startPgBouncer(postgres, ['pool_mode = transaction']);
    return await compare(postgres, pooler.to, options).finally(async () => {
      await stopServers();
      await pooler.stop();
    });
  } finally {
    await postgres.stop();
  }
}
