import type { Settings } from '../config/settings';
import { FileStore } from './file/file.store';
import type { Store } from './store';

export async function openStore(settings: Settings): Promise<Store> {
  const { inFile, url, host, database } = settings.storage;
  if (inFile ?? (url ?? host ?? database) === undefined) return new FileStore(settings);
  // The database driver is loaded only where it is used.
  const { PostgresStore } = await import('./postgres/postgres.store.js');
  return PostgresStore.open(settings.storage);
}
