import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { openStream } from '../support/http';

const CODE = `
@mcp.tool
def greet(who: str, password: str = "") -> str:
    print("greeting", who)
    if who == "nobody":
        raise ValueError(f"wrong password {password}")
    return "a private result"
`;

let box: Box, client: Client;
const greet = (args: object) => client.callTool({ name: 'greet', arguments: { ...args } });
const calls = async (query = '') => (await box.must('GET', `/calls?${query}`)).items;

beforeAll(async () => {
  box = await startBox({ env: { TZ: 'Asia/Shanghai' } });
  await box.mustAdd('greeter', CODE);
  await box.setSecret('TOKEN', 'stored-secret');
  client = await box.connect();
});
afterAll(() => box.stop());

it('records who called what, how it ended and what it printed, but not the result', async () => {
  await greet({ who: 'Ann\0' });
  expect(await calls()).toEqual([
    {
      id: expect.any(String),
      call_id: expect.any(String),
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      caller: 'anonymous',
      tool: 'greet',
      upload: 'greeter',
      version: 1,
      outcome: 'ok',
      duration_ms: expect.any(Number),
      arguments: { who: 'Ann\0' },
      output: expect.stringContaining('greeting Ann'),
    },
  ]);
});

it('masks secrets by their name, their value and their form', async () => {
  await greet({ who: 'nobody', password: 'hunter2!' });
  await greet({ who: `stored-secret ${box.adminKey} postgres://ann:pw@db` });
  const [byValue, byName] = await calls();
  expect(byName).toMatchObject({
    outcome: 'error',
    arguments: { password: '***' },
    error: expect.stringContaining('ValueError: wrong password ***'),
  });
  expect(byValue).toMatchObject({
    arguments: { who: '*** *** postgres://ann:***@db' },
    output: 'greeting *** *** postgres://ann:***@db\n',
  });
});

it('filters and pages', async () => {
  await client.callTool({ name: 'ab\0sent' }).catch(() => undefined);
  expect(await calls('outcome=refused')).toMatchObject([{ tool: 'ab\0sent' }]);
  expect(await calls('tool=greet&outcome=ok')).toHaveLength(2);
  expect(await calls('since=2999-01-01')).toEqual([]);
  expect(await calls('until=2001-01-01')).toEqual([]);
  const first = await box.must('GET', '/calls?limit=3');
  const second = await box.must('GET', `/calls?limit=3&cursor=${first.next_cursor}`);
  expect([...first.items, ...second.items]).toEqual(await calls());
  expect(second).toMatchObject({ items: [{}], next_cursor: null });
});

it.each(['T', ' '])("reads a time with no zone as UTC, not the server's: %j", async (separator) => {
  const inAnHour = new Date(Date.now() + 3_600_000).toISOString();
  const time = inAnHour.replace('T', separator).replace('Z', '');
  expect(await calls(`since=${time}`)).toEqual([]);
  expect(await calls(`until=${time}`)).toEqual(await calls());
});

it('counts calls by interval', async () => {
  const { intervals } = await box.must('GET', '/calls/stats?minutes=5');
  const sum = (key: string) => intervals.reduce((total: number, each: any) => total + each[key], 0);
  expect([intervals.length, sum('calls'), sum('errors')]).toEqual([60, 4, 2]);
});

it('follows the calls of every process, each once', async () => {
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const tail = await openStream(box.adminPort, '/api/v1/calls/tail?tool=greet&limit=1', {
    headers,
  });
  await greet({ who: 'over http' });
  await (await box.connect('stdio')).callTool({ name: 'greet', arguments: { who: 'over stdio' } });
  const followed = () =>
    [...tail.text.matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json!).arguments.who);
  await eventually(() =>
    expect(followed()).toEqual([expect.stringContaining('***'), 'over http', 'over stdio']),
  );
  tail.close();
});

it('keeps the last calls through a stop', async () => {
  await greet({ who: 'last' });
  await box.restart();
  expect((await calls('limit=1'))[0].arguments).toEqual({ who: 'last' });
});

it('keeps a trail of changes, with none for a refused one', async () => {
  const { id } = await box
    .must('POST', '/keys', { name: 'ci', scopes: ['admin'] })
    .then(async (as) => {
      await box.must('PUT', '/tools/greeter', `${CODE}# 2`, as);
      await box.api('PUT', '/tools/greeter', 'broken(', as);
      return as;
    });
  await box.setPolicy('greeter', { timeout: 5 });
  await box.must('POST', '/tools/greeter/rollback');
  await box.must('DELETE', `/keys/${id}`);
  const { items } = await box.must('GET', '/audit');
  expect(items.reverse()).toMatchObject([
    { action: 'upload.add', target: 'greeter', version: 1, caller: 'admin' },
    { action: 'secret.set', target: 'TOKEN' },
    { action: 'key.create', target: id },
    { action: 'upload.replace', version: 2, caller: id, caller_name: 'ci' },
    { action: 'policy.set', details: { policy: { timeout: 5 } } },
    { action: 'upload.rollback', version: 3, details: { restored_from: 1 } },
    { action: 'key.revoke', target: id },
  ]);
  expect((await box.must('GET', '/audit?action=policy.set')).items).toHaveLength(1);
});

it('gives metrics to a key with that scope, with no series for a name that a caller made up', async () => {
  await box.must('POST', '/call/greet', { who: 'nobody' });
  await box.api('POST', '/call/made_up');
  const { key } = await box.must('POST', '/keys', {
    name: 'prometheus',
    tools: [],
    scopes: ['metrics'],
  });
  const text = await (
    await box.admin('/metrics', { headers: { Authorization: `Bearer ${key}` } })
  ).text();
  expect(text).toContain('mcp_box_calls_total{tool="greet",outcome="error"} 1');
  expect(text).toContain('mcp_box_calls_total{tool="(unknown)",outcome="refused"} 1');
  expect(text).toContain('mcp_box_call_duration_seconds_count{tool="greet"} 1');
  expect(text).toContain('mcp_box_uploads_served 1');
  expect((await box.admin('/metrics')).status).toBe(401);
});
