import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { send } from '../support/http';

const tool = (name: string, value = '"ok"') => `@mcp.tool\ndef ${name}():\n    return ${value}\n`;

let box: Box;
let client: Awaited<ReturnType<Box['connect']>>;
beforeAll(async () => {
  box = await startBox();
  client = await box.connect();
});
afterAll(() => box.stop());

function stored() {
  const file = join(box.home, 'config', 'mcp-tool.json');
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}

async function post(path: string, body?: string, headers: Record<string, string> = {}) {
  const Host = `localhost:${box.adminPort}`;
  const reply = await send(box.adminPort, path, {
    method: 'POST',
    body,
    headers: { Host, ...headers },
  });
  return { status: reply.status, ...JSON.parse(reply.body) };
}

it('lists no tools at first', async () => {
  expect(await toolNames(client)).toEqual([]);
});

it('adds and removes an upload, with no key, under the names that it declares', async () => {
  expect(await post('/add_mcp_tool/?mcp_tool_name=memo.create', tool('memo_create'))).toEqual({
    status: 200,
    result: 0,
    error: '',
    transport: 'sse',
    mcp_box_url: `http://localhost:${box.mcpPort}/sse`,
    mcp_url: `http://localhost:${box.mcpPort}/mcp`,
    tools: ['memo_create'],
  });
  expect(await toolNames(client)).toEqual(['memo_create']);

  const remove = () => post('/remove_mcp_tool/?mcp_tool_name=memo.create');
  expect(await remove()).toEqual({ status: 200, result: 0, error: '' });
  expect(await toolNames(client)).toEqual([]);
  expect(await remove()).toMatchObject({ status: 200, result: 1 });
});

it.each([
  'text/plain; charset=utf-8',
  'application/json',
  'application/x-www-form-urlencoded',
  'python',
])('takes the body as the code when its type is %s', async (type) => {
  const code = tool('typed', '"a+b%20=城"');
  const reply = await post('/add_mcp_tool/?mcp_tool_name=typed', code, { 'Content-Type': type });
  expect(reply).toMatchObject({ status: 200, result: 0 });
  expect(textOf(await client.callTool({ name: 'typed' }))).toBe('a+b%20=城');
  await box.remove('typed');
});

it('takes a file as Windows saves it', async () => {
  const code = `\ufeff${tool('saved', '"""a\n城"""').replaceAll('\n', '\r\n')}`;
  for (const encoding of ['utf8', 'utf16le'] as const) {
    await box.mustAdd('saved', Buffer.from(code, encoding));
    expect(textOf(await client.callTool({ name: 'saved' }))).toBe('a\n城');
    await box.remove('saved');
  }
});

it('refuses a name that is taken, and keeps the first', async () => {
  await box.mustAdd('first', tool('shared', '"first"'));
  expect(await box.add('first', tool('other'))).toMatchObject({ result: 1 });
  expect(await box.add('second', tool('free') + tool('shared'))).toEqual({
    result: 1,
    error: 'The tool name "shared" is taken by the upload "first".',
  });
  expect(await toolNames(client)).toEqual(['shared']);
  expect(textOf(await client.callTool({ name: 'shared' }))).toBe('first');
});

it('lets exactly one of several concurrent adds of a tool name win', async () => {
  const replies = await Promise.all(['a', 'b', 'c'].map((name) => box.add(name, tool('raced'))));
  expect(replies.map(({ result }) => result).sort()).toEqual([0, 1, 1]);
});

it.each([
  ['a syntax error', 'x = 1\n\ndef broken(:\n', /SyntaxError[^]*line 3|line 3[^]*SyntaxError/],
  ['an import error', `import not_a_module\n${tool('t')}`, /not_a_module/],
  ['no tool', 'x = 1', /declares no tool/],
  ['no code', '', /body is empty/],
  ['a long name', tool('t'.repeat(129)), /1 to 128/],
])('stores nothing of a file with %s', async (_kind, code, message) => {
  const before = stored();
  const reply = await post('/add_mcp_tool/?mcp_tool_name=bad', code);
  expect(reply).toEqual({ status: 200, result: 2, error: expect.stringMatching(message) });
  expect(stored()).toBe(before);
});

it('accepts a tool name of 70 characters, with a warning', async () => {
  const name = 'n'.repeat(70);
  const { warnings } = await box.mustAdd('long', tool(name));
  expect(warnings).toEqual([expect.stringContaining('many clients stop at 64')]);
  expect(textOf(await client.callTool({ name }))).toBe('ok');
});

it.each(['', '?mcp_tool_name=', '?mcp_tool_name=a%0Ab', '?mcp_tool_name=a&mcp_tool_name=b'])(
  'asks for a name when the query is %j',
  async (query) => {
    expect(await post(`/add_mcp_tool/${query}`, tool('t'))).toMatchObject({
      status: 400,
      result: 2,
      error: expect.stringContaining('?mcp_tool_name=NAME'),
    });
  },
);

it('refuses an upload past the limit, whether or not it announces its length', async () => {
  const code = `# ${'x'.repeat(1 << 20)}`;
  for (const headers of [{}, { 'Transfer-Encoding': 'chunked' }]) {
    const keepAlive = { ...headers, Connection: 'keep-alive' };
    expect(await post('/add_mcp_tool/?mcp_tool_name=big', code, keepAlive)).toEqual({
      status: 413,
      result: 2,
      error: 'The upload is too large (MCP_BOX_MAX_UPLOAD=1 MiB).',
    });
  }
});

it('serves an upload after a restart, whatever its name', async () => {
  await box.mustAdd('../备忘 "录"', tool('lasting'));
  await box.restart();
  const next = await box.connect();
  expect(textOf(await next.callTool({ name: 'lasting' }))).toBe('ok');
  expect(await box.remove('../备忘 "录"')).toMatchObject({ result: 0 });
});
