import { type Box, startBox, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { type PgBouncer, startPgBouncer } from '../support/pgbouncer';
import { type Postgres, sql, startPostgres } from '../support/postgres';

const NO_NOTIFICATIONS = /Notifications from PostgreSQL do not arrive/;
const code = (tool: string) => `@mcp.tool\ndef ${tool}() -> str:\n    return "${tool}"\n`;
const start = (DATABASE_URL: string) =>
  startBox({
    env: {
      DATABASE_URL,
      MCP_BOX_ADMIN_KEY: 'one-admin-key-for-all-replicas',
      MCP_BOX_ENCRYPTION_KEY: 'k'.repeat(32),
      MCP_BOX_TOOLSETS: 'tools',
    },
  });

let postgres: Postgres, pooler: PgBouncer, url: string, one: Box, two: Box;

beforeAll(async () => {
  postgres = await startPostgres();
  // Few server connections, taken in turn, so that nothing can rely on getting the same one again.
  pooler = await startPgBouncer(postgres, [
    'pool_mode = transaction',
    'default_pool_size = 2',
    'server_round_robin = 1',
  ]);
  url = await postgres.createDatabase();
  [one, two] = await Promise.all([start(pooler.to(url)), start(pooler.to(url))]);
});

afterAll(async () => {
  await Promise.all([one.stop(), two.stop()]);
  await pooler.stop();
  await postgres.stop();
});

it('says at the start that notifications do not arrive', async () => {
  for (const box of [one, two])
    await eventually(() => expect(box.output()).toMatch(NO_NOTIFICATIONS));
});

it('accepts a new key, and refuses a revoked one, at once on the other replica', async () => {
  for (let round = 0; round < 5; round++) {
    const { id, key } = await one.must('POST', '/keys', { name: `k${round}`, scopes: ['admin'] });
    const status = async () => (await two.api('GET', '/keys', undefined, { key })).status;
    expect(await status()).toBe(200);
    await one.must('DELETE', `/keys/${id}`);
    expect(await status()).toBe(401);
  }
});

it('refuses a revoked key on a replica that was frozen, and so missed its polls', async () => {
  const { id, key } = await one.must('POST', '/keys', { name: 'frozen', scopes: ['admin'] });
  const list = () => two.api('GET', '/keys', undefined, { key });
  expect((await list()).status).toBe(200);
  process.kill(two.pid, 'SIGSTOP');
  try {
    await one.must('DELETE', `/keys/${id}`);
  } finally {
    process.kill(two.pid, 'SIGCONT');
  }
  expect((await list()).status).toBe(401);
});

it('serves a new tool, and drops a removed one, at once on the other replica', async () => {
  const client = await two.connect();
  await one.mustAdd('a', code('a'));
  expect(textOf(await client.callTool({ name: 'a' }))).toBe('a');
  await one.remove('a');
  expect(await toolNames(client)).toEqual([]);
});

it('tells clients of a plain INSERT unasked', async () => {
  const client = await two.connect('sse');
  const told = jest.fn();
  client.setNotificationHandler('notifications/tools/list_changed', told);
  await sql(url, "INSERT INTO agents_mcp_box VALUES ('b', NULL, 'b', $1)", [code('b')]);
  await eventually(() => expect(told).toHaveBeenCalled());
});

it("counts a key's calls across the replicas", async () => {
  const as = await one.must('POST', '/keys', { name: 'slow', tools: ['b'], rate_limit: 3 });
  const replies = await Promise.all(
    [one, two, one, two, one, two].map((box) => box.api('POST', '/call/b', {}, as)),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 429, 429, 429]);
});

it('empties /data at once on a replica that was frozen', async () => {
  const counter =
    'import os\n@mcp.tool\ndef count() -> int:\n    open("n", "a").write("x")\n    return os.path.getsize("n")\n';
  await one.mustAdd('count', counter);
  const count = async () => textOf(await two.must('POST', '/call/count', {}));
  expect([await count(), await count()]).toEqual(['1', '2']);
  process.kill(two.pid, 'SIGSTOP');
  try {
    await one.must('DELETE', '/tools/count/data');
  } finally {
    process.kill(two.pid, 'SIGCONT');
  }
  expect([await count(), await count()]).toEqual(['1', '2']);
});

it('leaves no lock, setting or prepared statement on the connections that others share', async () => {
  await one.setSecret('TOKEN', 'a-secret-value');
  const leftovers = `SELECT name FROM pg_settings WHERE source = 'session'
      AND name NOT IN ('application_name', 'client_encoding', 'transaction_isolation')
    UNION SELECT name FROM pg_prepared_statements
    UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION SELECT channel FROM pg_listening_channels() channel WHERE channel = 'mcp_box'`;
  for (let turn = 0; turn < 4; turn++) expect(await sql(pooler.to(url), leftovers)).toEqual([]);
});

it('uses notifications in session mode', async () => {
  const sessions = await startPgBouncer(postgres, ['pool_mode = session']);
  const three = await start(sessions.to(url));
  try {
    const { key } = await one.must('POST', '/keys', { name: 'late', scopes: ['admin'] });
    expect((await three.api('GET', '/keys', undefined, { key })).status).toBe(200);
    expect(three.output()).not.toMatch(NO_NOTIFICATIONS);
  } finally {
    await three.stop();
    await sessions.stop();
  }
});

it('holds a change of a role or a key at once on the other replica, and shows its last use', async () => {
  await one.must('PUT', '/roles/ops', { scopes: ['admin'] });
  const { id, key } = await one.must('POST', '/keys', { name: 'ops', roles: ['ops'] });
  const status = async () => (await two.api('GET', '/keys', undefined, { key })).status;
  expect(await status()).toBe(200);
  await one.must('PUT', '/roles/ops', { tools: [] });
  expect(await status()).toBe(403);
  await one.must('PATCH', `/keys/${id}`, { scopes: ['admin'] });
  expect(await status()).toBe(200);
  await one.must('POST', `/keys/${id}/rotate`);
  expect(await status()).toBe(401);
  await eventually(async () =>
    expect((await one.must('GET', `/keys/${id}`)).last_used_at).not.toBeNull(),
  );
});
