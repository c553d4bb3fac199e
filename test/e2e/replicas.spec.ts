import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, MAIN, startBox, textOf, toolNames } from '../support/box';
import { connectClient } from '../support/client';
import { eventually } from '../support/eventually';
import { startFreezingProxy } from '../support/freezing-proxy';
import { openStream } from '../support/http';
import { startNginx } from '../support/nginx';
import { type Postgres, sql, startPostgres } from '../support/postgres';

const key = 'one-admin-key-for-all-replicas';
const code = (tool: string, answer = tool) =>
  `@mcp.tool\ndef ${tool}() -> str:\n    return "${answer}"\n`;

let postgres: Postgres, nginx: Awaited<ReturnType<typeof startNginx>>;
let link: Awaited<ReturnType<typeof startFreezingProxy>>;
let env: Record<string, string>, one: Box, two: Box;

beforeAll(async () => {
  postgres = await startPostgres();
  env = {
    DATABASE_URL: await postgres.createDatabase(),
    MCP_BOX_ADMIN_KEY: key,
    MCP_BOX_ENCRYPTION_KEY: 'k'.repeat(32),
    MCP_BOX_TOOLSETS: 'tools',
  };
  link = await startFreezingProxy(postgres.port);
  const DATABASE_URL = env.DATABASE_URL!.replace(`:${postgres.port}/`, `:${link.port}/`);
  [one, two] = await Promise.all([startBox({ env }), startBox({ env: { ...env, DATABASE_URL } })]);
  nginx = await startNginx([one.mcpPort, two.mcpPort]);
});

afterAll(async () => {
  await Promise.all([one.stop(), two.stop(), nginx.stop()]);
  link.stop();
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

it('keeps a console with one replica, which alone knows its jobs and questions', async () => {
  const url = `http://127.0.0.1:${nginx.port + 1}/api/v1/running`;
  const replicaOf = async () =>
    ((await (await fetch(url, { headers: { Authorization: `Bearer ${key}` } })).json()) as any)
      .replica;
  const first = await replicaOf();
  expect([first, await replicaOf(), await replicaOf()]).toEqual([
    expect.stringContaining('process'),
    first,
    first,
  ]);
});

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

describe("a key's rate limit", () => {
  const issue = (name: string, fields: object) =>
    one.must('POST', '/keys', { name, tools: ['b'], ...fields });
  const status = async (box: Box, as: object) => (await box.api('POST', '/call/b', {}, as)).status;
  const rows = () =>
    sql(env.DATABASE_URL!, 'SELECT xmin::text FROM mcp_box_rate_limits ORDER BY caller');

  it('writes nothing for a caller who has none', async () => {
    expect(await status(two, await issue('free', {}))).toBe(200);
    expect(await rows()).toEqual([]);
  });

  it('counts the calls of all replicas, and refuses a flood with no query', async () => {
    await one.must('PUT', '/roles/slow', { tools: ['b'], rate_limit: 3 });
    const as = await issue('slow', { roles: ['slow'] });
    const all = await Promise.all(
      Array.from({ length: 12 }, (_, n) => status(n % 2 ? one : two, as)),
    );
    expect(all.sort()).toEqual([...Array(3).fill(200), ...Array(9).fill(429)]);
    const before = await rows();
    const { headers } = await two.api('POST', '/call/b', {}, as);
    expect(Number(headers.get('retry-after'))).toBeGreaterThan(0);
    expect(await rows()).toEqual(before);
  });

  it('goes on from the last shared count while the database is silent, and is then shared again', async () => {
    const [as, later] = [
      await issue('cut', { rate_limit: 3 }),
      await issue('later', { rate_limit: 1 }),
    ];
    expect([await status(one, as), await status(two, as)]).toEqual([200, 200]);
    link.freeze({ newToo: true });
    try {
      expect([await status(two, as), await status(two, as)]).toEqual([200, 429]);
    } finally {
      link.thaw();
    }
    await eventually(async () => {
      await status(two, as);
      expect(two.output()).toMatch(/on this replica alone.*across replicas again/s);
    });
    expect([await status(one, later), await status(two, later)]).toEqual([200, 429]);
  });
});

it("empties and purges an upload's /data on the other replica", async () => {
  await one.mustAdd(
    'log',
    '@mcp.tool\ndef log() -> int:\n    file = open("log", "a")\n    file.write("x")\n    return file.tell()\n',
  );
  const log = async () => textOf(await two.must('POST', '/call/log', {}));
  expect([await log(), await log()]).toEqual(['1', '2']);
  await one.must('DELETE', '/tools/log/data');
  expect(await log()).toBe('1');
  await one.must('DELETE', '/tools/log?purge=true');
  await eventually(() =>
    expect(readdirSync(join(two.home, 'data', 'disks'), { recursive: true }).join()).not.toContain(
      '/log',
    ),
  );
});

it('serves loaded tools while the database is down, refuses writes, and recovers', async () => {
  const client = await two.connect();
  const limited = await two.must('POST', '/keys', { name: 'limited', tools: ['b'], rate_limit: 1 });
  await postgres.crash();
  for (const status of [200, 429])
    expect((await two.api('POST', '/call/b', {}, limited)).status).toBe(status);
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
