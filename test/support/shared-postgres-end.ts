/** Jest's `globalTeardown`. */
export default async function stopSharedPostgres() {
  await (globalThis as any).sharedPostgres.stop();
}
