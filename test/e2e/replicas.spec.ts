import { type Box, MAIN, startBox, textOf, toolNames } from '../support/box';
import { connectClient } from '../support/client';
import { eventually } from '../support/eventually';
import { openStream } from '../support/http';
import { startNginx } from '../support/nginx';
import { type Postgres, sql, startPostgres } from '../support/postgres';

const key = 'one-admin-key-for-all-replicas';
const code = (tool: string, answer = tool) =>
  `@mcp.tool\ndef ${tool}() -> str:\n    return "${answer}"\n`;

let postgres: Postgres, nginx: Awaited<ReturnType<typeof startNginx>>;
let env: Record<string, string>, one: Box, two: Box;

beforeAll(async () => {
  postgres = await startPostgres();
  env = {
    DATABASE_URL: await postgres.createDatabase(),
    MCP_BOX_ADMIN_KEY: key,
    MCP_BOX_ENCRYPTION_KEY: 'k'.repeat(32),
    MCP_BOX_TOOLSETS: 'tools',
  };
  [one, two] = await Promise.all([startBox({ env }), startBox({ env })]);
  nginx = await startNginx([one.mcpPort, two.mcpPort]);
});

afterAll(async () => {
  await Promise.all([one.stop(), two.stop(), nginx.stop()]);
  await postgres.stop();
});

function addThroughNginx(name: string, body: string) {
  const url = `http://127.0.0.1:${nginx.port + 1}/add_mcp_tool/?mcp_tool_name=${name}`;
  return fetch(url, { method: 'POST', body, headers: { Authorization: `Bearer ${key}` } });
}

const throughNginx = (transport: 'http-session' | 'http-2026' | 'sse') =>
  connectClient(transport, { mcpPort: nginx.port, main: MAIN, env }, { key });

it('serves on one replica, at once, what was added on the other, and tells the clients of both', async () => {
  const clients = [await one.connect('sse'), await two.connect('sse')];
  const told = new Set();
  for (const client of clients) {
    client.setNotificationHandler('notifications/tools/list_changed', () => void told.add(client));
  }
  for (const name of ['a', 'b', 'c']) {
    await one.mustAdd(name, code(name));
    expect(textOf(await clients[1]!.callTool({ name }))).toBe(name);
  }
  await eventually(() => expect(told.size).toBe(2));
  await two.remove('a');
  expect(await toolNames(clients[0]!)).toEqual(['b', 'c']);
});

it.each(['http-session', 'http-2026', 'sse'] as const)(
  'serves %s through nginx',
  async (transport) => {
    const client = await throughNginx(transport);
    expect(textOf(await client.callTool({ name: 'b' }))).toBe('b');
    await client.close();
  },
);

it('lets exactly one of the concurrent adds of a name win', async () => {
  const answers = ['w', 'x', 'y', 'z'];
  const replies = await Promise.all(
    answers.map(
      async (answer) => (await addThroughNginx('same', code('same', answer))).json() as any,
    ),
  );
  expect(replies.map(({ result }) => result).sort()).toEqual([0, 1, 1, 1]);
  const winner = answers[replies.findIndex(({ result }) => result === 0)];
  for (const box of [one, two]) {
    expect(textOf(await (await box.connect()).callTool({ name: 'same' }))).toBe(winner);
  }
});

it('honours on one replica the keys and secrets of the other, and their revocation', async () => {
  await one.setSecret('WORD', 'shared');
  const reader =
    'import os\n@mcp.tool\ndef word() -> str:\n    return os.environ["WORD"].upper()\n';
  await one.must('PUT', '/tools/word?policy={"secrets":["WORD"]}', reader);
  const issued = await one.must('POST', '/keys', { name: 'agent', tools: ['word'] });
  expect((await two.must('POST', '/call/word', {}, issued)).structuredContent).toEqual({
    result: 'SHARED',
  });
  await eventually(async () =>
    expect((await one.must('GET', `/calls?caller=${issued.id}`)).items).toHaveLength(1),
  );

  const stream = await openStream(two.mcpPort, '/sse', {
    headers: { Authorization: `Bearer ${issued.key}` },
  });
  await one.must('DELETE', `/keys/${issued.id}`);
  await eventually(() => expect(stream.ended).toBe(true));
  expect((await two.api('POST', '/call/word', {}, issued)).status).toBe(401);
});

it('records who added a tool, and picks up a plain INSERT', async () => {
  const url = env.DATABASE_URL!;
  expect(await sql(url, "SELECT user_id FROM agents_mcp_box WHERE id = 'b'")).toEqual([
    { user_id: 'admin' },
  ]);
  await sql(url, "INSERT INTO agents_mcp_box VALUES ('17', 'ann', 'plain', $1)", [code('plain')]);
  for (const box of [one, two]) {
    const client = await box.connect();
    await eventually(async () =>
      expect(textOf(await client.callTool({ name: 'plain' }))).toBe('plain'),
    );
  }
});

it('serves loaded tools while the database is down, refuses writes, and recovers', async () => {
  const client = await two.connect();
  await postgres.crash();
  expect(await toolNames(client)).toContain('b');
  expect(textOf(await client.callTool({ name: 'b' }))).toBe('b');
  const refused = await addThroughNginx('later', code('later'));
  expect(refused.status).toBe(503);
  expect(await refused.json()).toMatchObject({ error: expect.stringContaining('is unavailable') });

  await postgres.start();
  await one.mustAdd('later', code('later'));
  await eventually(async () => expect(await toolNames(client)).toContain('later'));
  expect(one.output() + two.output()).not.toMatch(/pa ss|pa%20ss/);
});

it('loses no acknowledged change when a replica is killed', async () => {
  const acknowledged: string[] = [];
  const names = Array.from({ length: 8 }, (_, index) => `burst${index}`);
  await Promise.all(
    names.map(async (name) => {
      const reply = await addThroughNginx(name, code(name));
      if (reply.ok && acknowledged.push(name) === 2) await one.kill();
    }),
  );
  expect((await addThroughNginx('after', code('after'))).status).toBe(200);
  const client = await throughNginx('http-session');
  expect(acknowledged.length).toBeGreaterThanOrEqual(2);
  expect(await toolNames(client)).toEqual(expect.arrayContaining([...acknowledged, 'after']));
  await client.close();
});

it('says at start that it holds a different encryption key', async () => {
  expect(one.output() + two.output()).not.toContain('encryption key');
  const odd = await startBox({ env: { ...env, MCP_BOX_ENCRYPTION_KEY: 'z'.repeat(32) } });
  await odd.stop();
  expect(odd.output()).toContain('This server holds a different encryption key');
});
