import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { MCP_HEADERS, openSession, openStream, rpc, send } from '../support/http';

const code = (...names: string[]) =>
  `import time\n${names.map((name) => `@mcp.tool\ndef ${name}(wait: float = 0) -> str:\n    print("in ${name}", flush=True)\n    time.sleep(wait)\n    return "${name}"\n`).join('')}`;

let box: Box;
const issue = (terms: object) => box.must('POST', '/keys', { name: 'test', ...terms });
const bearer = (key: string) => ({ Authorization: `Bearer ${key}` });

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_TOOLSETS: 'tools,hostops,authoring' } });
  await box.mustAdd('reports', code('report_daily', 'report_payroll', 'deploy'));
});
afterAll(() => box.stop());

it('shows a key once, and stores only its hash', async () => {
  const { id, key } = await issue({ name: 'agent', tools: ['*'] });
  const { items } = await box.must('GET', '/keys');
  expect(items).toEqual([
    expect.objectContaining({ id, name: 'agent', scopes: ['call'], expires_at: null }),
  ]);
  const files = readdirSync(box.home, { recursive: true }).map((name) =>
    join(box.home, String(name)),
  );
  const texts = files
    .filter((file) => statSync(file).isFile())
    .map((file) => readFileSync(file, 'utf8'));
  expect(
    [...texts, JSON.stringify(items), box.output()].filter((text) => text.includes(key)),
  ).toEqual([]);
  expect(JSON.stringify(items)).not.toContain('sha256');
});

it.each([
  [{}, 'tools must list what the key may call'],
  [{ tools: 'a' }, 'tools must be an array'],
  [{ tools: [], scopes: ['root'] }, 'each value in scopes must be one of'],
  [{ tools: ['a'], scopes: ['admin'] }, 'cannot narrow it'],
  [{ tools: [], expires_at: '2001-01-01' }, 'in the future'],
  [{ tools: [], rate_limit: 0 }, 'rate_limit must be a positive number'],
])('refuses to issue %j', async (terms, message) => {
  const { body } = await box.api('POST', '/keys', { name: 'bad', ...terms });
  expect(body).toEqual({ statusCode: 422, error: expect.stringContaining(message) });
});

it.each(['http-2026', 'http-session', 'sse'] as const)(
  'sees and calls only what it names, over %s',
  async (transport) => {
    const { key } = await issue({ tools: ['report_*', '!*payroll', 'run'] });
    const client = await box.connect(transport, { key });
    expect(await toolNames(client)).toEqual(['report_daily']);
    expect(textOf(await client.callTool({ name: 'report_daily' }))).toBe('report_daily');
    for (const name of ['report_payroll', 'run', 'absent']) {
      await expect(client.callTool({ name })).rejects.toThrow(`Unknown tool: ${name}`);
    }
    expect((await client.callTool({ name: 'search_tools' })).structuredContent).toMatchObject({
      total: 1,
    });
  },
);

it('by default only calls, and is not shown what a tool prints', async () => {
  const as = await issue({ tools: ['*'] });
  expect(await box.must('POST', '/call/deploy', {}, as)).toEqual({
    content: [{ type: 'text', text: 'deploy' }],
    structuredContent: { result: 'deploy' },
    isError: false,
    call_id: expect.any(String),
    duration_ms: expect.any(Number),
  });
  for (const path of ['/tools', '/keys', '/secrets', '/calls', '/audit', '/tools/reports/policy']) {
    expect([path, (await box.api('GET', path, undefined, as)).status]).toEqual([path, 403]);
  }
  const removal = await box.admin('/remove_mcp_tool/?mcp_tool_name=reports', {
    method: 'POST',
    headers: bearer(as.key),
  });
  expect(await removal.json()).toMatchObject({ result: 3 });
});

it.each([
  ['hosts:read', ['list_hosts', 'check_hosts', 'get_host'], ['run', 'add_host']],
  [
    'hosts:run',
    ['list_hosts', 'run', 'start'],
    ['add_host', 'remove_host', 'trust_host', 'copy_id'],
  ],
  ['admin', ['run', 'add_host', 'box_add_upload'], []],
])('gets with the scope %s its tools, and no others', async (scope, offered, withheld) => {
  const names = await toolNames(
    await box.connect(
      'http-2026',
      await issue({ tools: ['*'], scopes: [scope] }).then(({ key }) => ({ key })),
    ),
  );
  expect(names).toEqual(expect.arrayContaining(offered));
  expect(names.filter((name) => withheld.includes(name))).toEqual([]);
});

describe('an author', () => {
  let author: { id: string; key: string };
  beforeAll(async () => (author = await issue({ tools: [], scopes: ['author'] })));

  it('writes a tool, calls it, reads it and removes it in one conversation', async () => {
    const client = await box.connect('http-session', { key: author.key });
    const call = (name: string, args: object) => client.callTool({ name, arguments: { ...args } });
    expect(textOf(await call('box_check_upload', { name: 'own', code: 'def f(:' }))).toContain(
      'SyntaxError',
    );
    const added = await call('box_add_upload', { name: 'own', code: code('mine') });
    expect(added.structuredContent).toMatchObject({ version: 1, tools: [{ name: 'mine' }] });
    expect(textOf(await call('mine', {}))).toBe('mine');
    expect((await call('box_read_upload', {})).structuredContent).toMatchObject({
      uploads: [{ name: 'own' }],
    });
    expect((await call('box_read_upload', { name: 'own' })).structuredContent).toMatchObject({
      uploads: [{ code: code('mine') }],
    });
    expect(textOf(await call('box_remove_upload', { name: 'reports' }))).toBe(
      'There is no upload named "reports".',
    );
    await call('box_remove_upload', { name: 'own' });
    expect(await toolNames(client)).not.toContain('mine');
  });

  it('learns nothing of the uploads of others', async () => {
    expect((await box.api('GET', '/tools/reports/versions', undefined, author)).status).toBe(404);
    const { body } = await box.api('PUT', '/tools/clash', code('deploy'), author);
    expect(body).toEqual({
      statusCode: 409,
      error: 'The tool name "deploy" is taken. A prefix keeps the names apart, such as "clash_".',
    });
  });

  it("does not get into another key's reach by claiming a name", async () => {
    await box.must('PUT', '/tools/squat', code('report_fake'), author);
    const seenBy = async (terms: object) =>
      toolNames(await box.connect('http-2026', { key: (await issue(terms)).key }));
    expect(await seenBy({ tools: ['report_f*'] })).toEqual([]);
    expect(await seenBy({ tools: ['report_f*'], authors: [author.id] })).toEqual(['report_fake']);
  });

  it('cannot enable what an admin has disabled, and loses an upload that an admin replaces', async () => {
    await box.must('PUT', '/tools/early', code('early'), author);
    await box.must('POST', '/tools/early/disable');
    expect((await box.api('POST', '/tools/early/enable', undefined, author)).status).toBe(403);
    expect(await box.must('PUT', '/tools/early', code('late'))).toMatchObject({
      owner: 'admin',
      version: 2,
    });
    expect((await box.api('GET', '/tools/early', undefined, author)).status).toBe(404);
    expect((await box.must('GET', '/tools/early/versions')).total).toBe(2);
  });

  it('can no longer change an upload once it has a policy', async () => {
    await box.setPolicy('squat', { timeout: 5 });
    for (const [method, path] of [
      ['PUT', ''],
      ['DELETE', ''],
      ['POST', '/rollback'],
    ] as const) {
      const body = method === 'PUT' ? code('other') : undefined;
      expect((await box.api(method, `/tools/squat${path}`, body, author)).status).toBe(403);
    }
  });
});

it('holds a key to its rate', async () => {
  const as = await issue({ tools: ['deploy'], rate_limit: 2 });
  const client = await box.connect('http-2026', { key: as.key });
  await client.callTool({ name: 'deploy' });
  await client.callTool({ name: 'call_tool', arguments: { name: 'deploy' } });
  expect(textOf(await client.callTool({ name: 'deploy' }))).toContain('may make 2 calls a minute');
  const { status, headers } = await box.api('POST', '/call/deploy', {}, as);
  expect(status).toBe(429);
  expect(Number(headers.get('retry-after'))).toBeGreaterThan(0);
});

it.each([
  ['is revoked', {}, 'not valid'],
  ['expires', { expires_in: 3 }, 'has expired'],
])('ends the streams and calls of a key that %s', async (_, terms, message) => {
  const { id, key } = await issue({ tools: ['deploy'], ...terms });
  const session = { ...bearer(key), ...(await openSession(box.mcpPort, bearer(key))) };
  const streams = await Promise.all(
    ['/mcp', '/sse'].map((path) =>
      openStream(box.mcpPort, path, { headers: { ...MCP_HEADERS, ...session } }),
    ),
  );
  const printed = box.output().length;
  const call = send(
    box.mcpPort,
    '/mcp',
    rpc('tools/call', { name: 'deploy', arguments: { wait: 100 } }, session),
  ).catch(() => 'cut off');
  if (!('expires_in' in terms)) {
    await eventually(() => expect(box.output().slice(printed)).toContain('in deploy'));
    expect((await box.api('DELETE', `/keys/${id}`)).status).toBe(204);
  }
  await eventually(() => expect(streams.map((stream) => stream.ended)).toEqual([true, true]));
  expect(await call).toBe('cut off');
  await eventually(async () =>
    expect((await box.must('GET', `/calls?caller=${id}`)).items).toMatchObject([
      { outcome: 'cancelled' },
    ]),
  );
  expect(await send(box.mcpPort, '/mcp', rpc('tools/list', {}, session))).toMatchObject({
    status: 401,
    body: expect.stringContaining(message),
  });
});
