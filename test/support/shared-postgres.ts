import { startPostgres } from './postgres';

/** Jest's `globalSetup`: one server for all specs of the project. */
export default async function startSharedPostgres() {
  const postgres = await startPostgres();
  process.env.BOX_TEST_POSTGRES = postgres.url;
  (globalThis as any).sharedPostgres = postgres;
}
