import 'reflect-metadata';
import { resolve } from 'node:path';
import type { Settings } from '../config/settings';
import { loadSettings } from '../config/settings.module';
import { openStore } from '../storage/open-store';
import type { Store } from '../storage/store';

/** Where a server that started here would read its settings. */
export const ENV_FILE = resolve('.env');

export function serverSettings(): Promise<Settings> {
  return loadSettings(ENV_FILE);
}

/** For the commands that work on the store itself, whether or not a server is running. */
export async function withStore<Result>(
  settings: Settings,
  use: (store: Store) => Promise<Result>,
): Promise<Result> {
  const store = await openStore(settings);
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}
