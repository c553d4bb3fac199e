import { setTimeout as sleep } from 'node:timers/promises';
import { DataSource } from 'typeorm';
import type { Connector } from './connector';
import { ENTITIES } from './entities';
import { isTransient, unavailable } from './failures';
import { migrate, migrations } from './migrate';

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
