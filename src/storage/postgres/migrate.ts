import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type DataSource,
  MigrationExecutor,
  type MigrationInterface,
  type QueryRunner,
} from 'typeorm';

const DIRECTORY = join(__dirname, '..', '..', '..', 'migrations');
const MIGRATION_FILE = /^(\d{13})-([a-z-]+)\.sql$/;

/** The key of the advisory lock under which the Box changes a database: "mcpbox" in ASCII. */
export const WRITE_LOCK = 0x6d6370626f78;

/** The SQL files of migrations/, as TypeORM wants them. They only lead forward. */
export function migrations(): (new () => MigrationInterface)[] {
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
export function migrate(source: DataSource): Promise<void> {
  return source.transaction(async (manager) => {
    await manager.query('SELECT pg_advisory_xact_lock($1)', [WRITE_LOCK]);
    await new MigrationExecutor(source, manager.queryRunner).executePendingMigrations();
  });
}
