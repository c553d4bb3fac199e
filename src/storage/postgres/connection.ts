import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataSource, MigrationExecutor, type MigrationInterface, type QueryRunner } from 'typeorm';
import type { Connector } from './connector';
import { ENTITIES } from './entities';
import { isTransient, unavailable } from './failures';

const DIRECTORY = join(__dirname, '..', '..', '..', 'migrations');
const MIGRATION_FILE = /^(\d{13})-([a-z-]+)\.sql$/;

/** The key of the advisory lock under which the Box changes a database: "mcpbox" in ASCII. */
export const WRITE_LOCK = 0x6d6370626f78;

/** The SQL files of migrations/, as TypeORM migrations. They cannot be reverted. */
function migrations(): (new () => MigrationInterface)[] {
  return readdirSync(DIRECTORY).flatMap((file) => {
    const [, timestamp, title] = MIGRATION_FILE.exec(file) ?? [];
    if (!title) return [];
    return class implements MigrationInterface {
      readonly name = `${title}-${timestamp}`;

      async up(runner: QueryRunner): Promise<void> {
        await runner.query(readFileSync(join(DIRECTORY, file), 'utf8'));
      }

      down(): Promise<void> {
        return Promise.reject(new Error('To go back to an earlier version, restore a backup.'));
      }
    };
  });
}

/** In one transaction, so a failure leaves nothing behind and replicas that start together take turns. */
function migrate(source: DataSource): Promise<void> {
  return source.transaction(async (manager) => {
    await manager.query('SELECT pg_advisory_xact_lock($1)', [WRITE_LOCK]);
    await new MigrationExecutor(source, manager.queryRunner).executePendingMigrations();
  });
}

const RETRY_MS = 500;
const POOL_SIZE = 5;

/** Waits for a server that is still starting, and brings the tables up to date. */
export async function connect(connector: Connector, waitSeconds: number): Promise<DataSource> {
  const deadline = performance.now() + waitSeconds * 1000;
  for (let attempt = 1; ; attempt++) {
    const source = new DataSource({
      type: 'postgres',
      extra: { ...connector.poolOptions(), max: POOL_SIZE },
      entities: ENTITIES,
      migrations: migrations(),
      migrationsTableName: 'mcp_box_migrations',
      installExtensions: false,
      // An idle connection that breaks is replaced when next needed.
      poolErrorHandler: () => undefined,
    });
    try {
      await connector.negotiate();
      await migrate(await source.initialize());
      return source;
    } catch (error) {
      if (source.isInitialized) await source.destroy();
      const { description } = connector;
      if (!isTransient(error) || performance.now() >= deadline)
        throw unavailable(description, error);
      // The logger is not set up yet.
      if (attempt === 1) console.error(`Waiting up to ${waitSeconds} s for ${description}`);
      await sleep(RETRY_MS);
    }
  }
}
