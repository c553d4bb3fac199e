import { setTimeout as sleep } from 'node:timers/promises';
import { Client, type ClientConfig } from 'pg';
import { DataSource } from 'typeorm';
import type { Settings } from '../../config/settings';
import { StoreUnavailableError } from '../store';
import { migrate, migrations } from './migrate';
import { TABLES } from './tables';

type StorageSettings = Settings['storage'];

const CONNECT_TIMEOUT_MS = 5_000;
/** Bounds the wait for a server that has gone silent, which closes no socket. */
const QUERY_TIMEOUT_MS = 30_000;
const RETRY_MS = 500;
const POOL_SIZE = 5;

/** By SQLSTATE. Waiting mends none of these. */
const REMEDIES: Readonly<Record<string, string>> = {
  '28P01': 'Check DB_USER and DB_PASSWORD, or DATABASE_URL.',
  '28000': "Check DB_USER, or DATABASE_URL, and the server's pg_hba.conf.",
  '3D000': 'Create the database, or correct DB_NAME or DATABASE_URL.',
  '42501': 'The user must own the table agents_mcp_box, and be allowed to create tables beside it.',
};
const WORTH_WAITING = /^(E[A-Z_]+|57P0\d|53300|08\w{3})$/;

export function clientConfig({
  url,
  host,
  port,
  database,
  user,
  password,
}: StorageSettings): ClientConfig {
  return {
    ...(url
      ? { connectionString: url }
      : { host: host ?? 'localhost', port, database, user, password }),
    fallback_application_name: 'mcp-box',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
  };
}

/** Names the database as the driver understands the settings, without the password. */
export function describeDatabase(config: ClientConfig): string {
  const { user, host, port, database } = new Client(config);
  return `PostgreSQL ${user}@${host}:${port}/${database}`;
}

/** Only the error's message is passed on: TypeORM hangs a query's values on the error itself. */
export function unavailable(description: string, error: unknown): StoreUnavailableError {
  const { code = '', message } = error as NodeJS.ErrnoException;
  const remedy = REMEDIES[code] ?? 'Try again once the database accepts it.';
  return new StoreUnavailableError(
    `The store ${description} is unavailable: ${message || code}. ${remedy}`,
  );
}

/** Waits for a server that is still starting, and brings the tables up to date. */
export async function connect(config: ClientConfig, waitSeconds: number): Promise<DataSource> {
  const deadline = performance.now() + waitSeconds * 1000;
  for (let attempt = 1; ; attempt++) {
    const source = new DataSource({
      type: 'postgres',
      extra: { ...config, max: POOL_SIZE },
      entities: TABLES,
      migrations: migrations(),
      migrationsTableName: 'mcp_box_migrations',
      installExtensions: false,
      // An idle connection that breaks is replaced when next needed.
      poolErrorHandler: () => undefined,
    });
    try {
      await migrate(await source.initialize());
      return source;
    } catch (error) {
      if (source.isInitialized) await source.destroy();
      const { code, message } = error as NodeJS.ErrnoException;
      const mayPass = code ? WORTH_WAITING.test(code) : /timeout|terminated/i.test(message);
      const description = describeDatabase(config);
      if (!mayPass || performance.now() >= deadline) throw unavailable(description, error);
      // The logger is not set up yet.
      if (attempt === 1) console.error(`Waiting up to ${waitSeconds} s for ${description}`);
      await sleep(RETRY_MS);
    }
  }
}
