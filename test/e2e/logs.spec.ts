import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startBox, tempDirectory } from '../support/box';
import { eventually } from '../support/eventually';

const logText = (box, name = 'mcpbox.log') => readFileSync(join(box.home, 'logs', name), 'utf8');
const records = (box) =>
  logText(box)
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

let box;
afterEach(() => box.stop());

test('an admin request gets one line, with nothing secret in it; a probe gets none', async () => {
  box = await startBox();
  await box.admin('/healthz');
  await box.admin('/readyz?verbose');
  await box.admin('/nowhere', { headers: { Origin: 'https://foreign.example' } });
  await box.admin('/remove_mcp_tool/?mcp_tool_name=absent&key=in-the-query', {
    method: 'POST',
    headers: { Authorization: `Bearer ${box.adminKey}`, Cookie: 'in-a-header' },
    body: 'in-the-body',
  });

  await eventually(() => expect(box.output()).toMatch(/INFO {2}\[Admin\] POST \/remove_mcp_tool/));
  expect(records(box).filter(({ context }) => context === 'Admin')).toMatchObject([
    { level: 'info', pid: box.pid, msg: expect.stringMatching(/^GET \/nowhere 403 /) },
    { level: 'info', pid: box.pid, msg: expect.stringMatching(/^POST \/remove_mcp_tool\/ 200 /) },
  ]);
  expect(logText(box)).not.toContain(box.adminKey);
  expect(logText(box) + box.output()).not.toMatch(/in-the-query|in-a-header|in-the-body|Mapped/);
  expect(box.output()).not.toContain('\x1b');
});

test("a request's id is in its reply and in all that is logged while it runs", async () => {
  box = await startBox();
  const send = async (path, init = {}, id?) => {
    const headers = { Authorization: `Bearer ${box.adminKey}`, ...(id && { 'X-Request-Id': id }) };
    return (await box.admin(path, { ...init, headers })).headers.get('x-request-id');
  };
  const idOf = (text) =>
    eventually(() => records(box).find(({ msg }) => msg?.includes(text)).request_id);
  const code = '@mcp.tool()\ndef say(text: str) -> None:\n    print(text)\n';

  expect(await send('/api/v1/tools/sayer', { method: 'PUT', body: code }, 'my-1')).toBe('my-1');
  expect(await idOf('PUT /api/v1/tools/sayer 201')).toBe('my-1');
  const own = records(box).filter(({ request_id }) => request_id === 'my-1');
  expect(own.filter(({ context }) => context !== 'Admin')).not.toEqual([]);

  const made = await send('/', {}, 'not "plain"');
  expect(made).toMatch(/^[\da-f-]{36}$/);
  expect(await idOf('GET / 200')).toBe(made);

  // The first call starts a worker, which outlives that request.
  await send('/api/v1/call/say', { method: 'POST', body: '{"text": "first"}' }, 'my-2');
  await send('/api/v1/call/say', { method: 'POST', body: '{"text": "second"}' }, 'my-3');
  expect(await idOf('second')).not.toBe('my-2');
});

test('a server and a stdio client share the file, which a kill -9 leaves whole', async () => {
  box = await startBox({ env: { MCP_BOX_LOG_LEVEL: 'debug' } });
  await box.connect('stdio');
  for (let request = 0; request < 50; request++) await box.admin(`/request-${request}`);
  // A request is logged after its reply, so only the next reply proves that it was.
  await box.admin('/healthz');
  await box.kill();

  const all = records(box);
  expect(new Set(all.map(({ pid }) => pid)).size).toBe(2);
  expect(all.filter(({ msg }) => msg?.startsWith('GET /request-'))).toHaveLength(50);
  expect(all.find(({ msg }) => msg?.startsWith('Mapped'))).toMatchObject({ level: 'debug' });
});

test('a file from an earlier day is archived under its local date', async () => {
  const home = tempDirectory();
  const file = join(home, 'logs', 'mcpbox.log');
  mkdirSync(join(home, 'logs'));
  writeFileSync(file, 'old line\n');
  const written = new Date('2020-03-01T20:00:00Z');
  utimesSync(file, written, written);

  box = await startBox({ home, env: { TZ: 'Asia/Shanghai' } });
  await box.admin('/today');

  await eventually(() => expect(logText(box)).toContain('GET /today'));
  expect(readdirSync(join(home, 'logs')).sort()).toEqual(['mcpbox.log', 'mcpbox.log.2020-03-02']);
  expect(logText(box, 'mcpbox.log.2020-03-02')).toBe('old line\n');
});

test('a log directory that cannot be written is reported once, and stops nothing', async () => {
  const home = tempDirectory();
  writeFileSync(join(home, 'logs'), 'a file, which keeps out root as well');

  box = await startBox({ home });
  await box.admin('/first');
  await box.admin('/second');

  await eventually(() => expect(box.output()).toContain('GET /second'));
  expect(box.output().match(/Cannot write .*mcpbox\.log/g)).toHaveLength(1);
});

test('the files stay within MCP_BOX_LOG_SIZE, however much a tool prints', async () => {
  box = await startBox({ env: { MCP_BOX_LOG_SIZE: '128KiB' } });
  const code =
    '@mcp.tool\ndef loud(call: int):\n    for n in range(500): print(f"line {call}.{n}")\n';
  await box.mustAdd('loud', code);
  const client = await box.connect();
  for (let call = 0; call < 10; call++)
    await client.callTool({ name: 'loud', arguments: { call } });
  await eventually(() => expect(box.output()).toContain('line 9.499'));
  await box.kill('SIGTERM');

  const kept = readdirSync(join(box.home, 'logs'))
    .map((name) => logText(box, name))
    .join('');
  expect(kept.length).toBeLessThanOrEqual(128 * 1024);
  expect(kept).toContain('line 9.499');
});
