import { startE2b } from './e2b';
import { createDatabase } from './postgres';

/** Set by a project of jest.config.mjs, so that one spec runs on each store and each backend. */
export const VARIANT: 'postgres' | 'local' | 'e2b-cloud' | 'e2b-self-hosted' | undefined = (
  globalThis as any
).BOX_VARIANT;

const databases = new Map<string, Promise<string>>();

/** What one server needs to run as the variant. Servers that share a home share a database. */
export async function startVariant(home: string) {
  if (VARIANT === 'local') return { env: { SANDBOX_MODE: 'local' } };
  if (VARIANT === 'postgres') {
    if (!databases.has(home)) databases.set(home, createDatabase(process.env.BOX_TEST_POSTGRES!));
    return { env: { DATABASE_URL: await databases.get(home)! } };
  }
  if (VARIANT === undefined) return { env: {} };
  const e2b = await startE2b();
  return {
    env: e2b.env(VARIANT === 'e2b-cloud' ? 'cloud' : 'self-hosted'),
    stop: () => e2b.stop(),
  };
}
