import type { Settings } from '../config/settings';
import { FileStore } from './file/file.store';
import type { Store } from './store';

function usesPostgres({ inFile, url, host, database }: Settings['storage']): boolean {
  return inFile === undefined ? (url ?? host ?? database) !== undefined : !inFile;
}

export async function openStore(settings: Settings): Promise<Store> {
  if (!usesPostgres(settings.storage)) return new FileStore(settings);
  // The database driver is loaded only where it is used.
  const { PostgresStore } = await import('./postgres/postgres.store.js');
  return PostgresStore.open(settings.storage);
}
