import { EventEmitter, once } from 'node:events';
import { readdirSync, utimesSync, watch } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { startPostgres } from '../support/postgres';

/** A Box whose writes can be seen from outside. */
export interface WatchedStore {
  box: Box;
  /** Emits `write` as the Box takes the store's lock. */
  events: EventEmitter;
  /** Whether the Box, now dead, had taken the lock and not committed. */
  diedWriting(): boolean;
  stop(): Promise<void>;
}

export function leftovers(home: string) {
  const paths = readdirSync(home, { recursive: true }).map((name) => join(home, String(name)));
  return paths.filter((path) => /\.[\da-f-]{36}\.(lock|draft)$/.test(path));
}

export async function watchedFile(): Promise<WatchedStore> {
  const box = await startBox();
  const events = new EventEmitter();
  const watcher = watch(join(box.home, 'config'), (_, name) => {
    if (name?.endsWith('.lock')) events.emit('write');
  });
  return {
    box,
    events,
    diedWriting() {
      const left = leftovers(box.home);
      // Spares each round the wait after which they count as abandoned.
      for (const path of left) utimesSync(path, 1, 1);
      return left.length > 0;
    },
    async stop() {
      watcher.close();
      await box.stop();
    },
  };
}

export async function watchedPostgres(): Promise<WatchedStore> {
  const postgres = await startPostgres();
  const events = new EventEmitter();
  let writer: unknown;
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: '127.0.0.1', port: postgres.port, noDelay: true });
    client.on('error', () => server.destroy()).pipe(server);
    server.on('error', () => client.destroy()).pipe(client);
    client.on('data', (bytes) => {
      if (writer === client && bytes.includes('COMMIT')) writer = undefined;
      if (!bytes.includes('pg_advisory_xact_lock')) return;
      writer = client;
      events.emit('write');
    });
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const { port } = relay.address() as AddressInfo;
  const DATABASE_URL = postgres.url.replace(`:${postgres.port}/`, `:${port}/`);
  const box = await startBox({ env: { DATABASE_URL } });
  return {
    box,
    events,
    diedWriting: () => writer !== undefined,
    async stop() {
      await box.stop();
      relay.close();
      await postgres.stop();
    },
  };
}
