import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import type { TransportName } from '../support/client';
import { eventually } from '../support/eventually';
import { type PackageIndex, startPackageIndex } from '../support/package-index';
import { demoPackage } from './pypi-fixture';

const source = 'pypi:box-test-demo';
const FORM = { message: 'Who?', requestedSchema: { type: 'object', properties: {} } };
const ACCEPTED = { action: 'accept', content: {} } as const;
const SAMPLE = { role: 'assistant', model: 'm', content: { type: 'text', text: 'Hi' } } as const;
const ROOTS = { roots: [{ uri: 'file:///work' }] };

let box: Box;
let index: PackageIndex;
let client: Client;

const call = (name: string, args = {}, by = client, options = {}) =>
  by.callTool({ name, arguments: args }, options);
const value = async (...request: Parameters<typeof call>) =>
  JSON.parse(textOf(await call(...request)));
const refusal = async (request: object) => (await box.putSource('other', request)).body.error;

async function connect(transport: TransportName = 'http-session', key = box.adminKey) {
  const capabilities = { elicitation: {}, sampling: {}, roots: {} };
  const connected = await box.connect(transport, { capabilities, key });
  const heard: unknown[] = [];
  connected.setRequestHandler('elicitation/create', () => (heard.push('asked'), ACCEPTED));
  connected.setRequestHandler('sampling/createMessage', () => SAMPLE);
  connected.setRequestHandler('roots/list', () => ROOTS);
  connected.setNotificationHandler('notifications/message', ({ params }) => {
    heard.push(params.data);
  });
  if (transport === 'http-session') await connected.setLoggingLevel('debug');
  return Object.assign(connected, { heard });
}

async function workers() {
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const metrics = await (await box.admin('/metrics', { headers })).text();
  return Number(/^mcp_box_workers (\d+)/m.exec(metrics)![1]);
}

beforeAll(async () => {
  index = await startPackageIndex();
  index.publish(demoPackage('1.0'));
  const env = { UV_INDEX: index.url, MCP_BOX_CACHE_DIR: undefined, MCP_BOX_MAX_RESULT: '100KiB' };
  box = await startBox({ env });
  await box.mustPutSource('demo', { source, args: ['two words', '$MCP_BOX_APP'] });
  client = await connect();
});

afterAll(async () => {
  await box.stop();
  await index.stop();
});

it('starts at the first call, with its arguments as they were given', async () => {
  await eventually(async () => expect(await workers()).toBe(0));
  expect(await value('about')).toMatchObject({ args: ['two words', '$MCP_BOX_APP'], cwd: '/data' });
  expect(box.output()).toContain('demo/import stdout: Demo server is starting');
});

it('serves resources, prompts and completions', async () => {
  expect(await client.readResource({ uri: 'demo://note' })).toMatchObject({
    contents: [{ text: 'A note' }],
  });
  expect((await client.getPrompt({ name: 'greet' })).messages).toHaveLength(1);
  const ref = { type: 'ref/prompt', name: 'greet' } as const;
  const { completion } = await client.complete({ ref, argument: { name: 'who', value: 'A' } });
  expect(completion.values).toEqual(['Ada']);
});

it('passes on progress and logs, and logs what else is printed', async () => {
  const listener = await connect();
  const onprogress = jest.fn();
  expect(await value('work', {}, listener, { onprogress })).toBeNull();
  expect(onprogress).toHaveBeenCalledWith(expect.objectContaining({ progress: 1 }));
  expect(listener.heard).toEqual(['half way']);
  await eventually(() => expect(box.output()).toMatch(/work stdout: Working[^]*"method": "GET"/));
});

it.each(['http-session', 'http-2026'] as const)('asks a client on %s', async (transport) => {
  const asked = await connect(transport);
  const ask = (method: string, params?: object) => value('ask', { method, params }, asked);
  expect(await ask('elicitation/create', FORM)).toEqual(ACCEPTED);
  expect(await ask('sampling/createMessage', { messages: [], maxTokens: 5 })).toEqual(SAMPLE);
  expect(await ask('roots/list')).toEqual(ROOTS);
  expect(await ask('box/call')).toMatchObject({ code: -32601 });
});

it('keeps its process when a call is cancelled, whenever the answer comes', async () => {
  const { process } = await value('about');
  const stop = new AbortController();
  const held = call('hold', {}, client, { signal: stop.signal }).catch(() => 'cancelled');
  await eventually(async () => expect(await value('about')).toMatchObject({ held: 1 }));
  stop.abort();
  expect(await held).toBe('cancelled');
  await eventually(async () => expect(await value('about')).toMatchObject({ cancelled: 1 }));
  await call('release');
  expect(await value('about')).toMatchObject({ process });
});

it.each([
  ['{"jsonrpc":"2.0","id":ID,"result":{"text":"BIG"}}', 'MCP_BOX_MAX_RESULT'],
  ['{"result":{"text":"BIG"},"jsonrpc":"2.0","id":ID}', 'MCP_BOX_MAX_RESULT'],
  ['{"jsonrpc":"2.0","id":ID,"result":{"value":NaN}}', 'not valid JSON-RPC'],
  ['{"jsonrpc":"2.0","id":ID,"result":{"content":1}}', 'not a valid MCP result'],
])('fails only the call that is answered with %s', async (line, reason) => {
  const { process } = await value('about');
  expect(textOf(await call('emit', { line }))).toContain(reason);
  expect(await value('about')).toMatchObject({ process });
});

it('starts again after it has died or frozen', async () => {
  await box.setPolicy('demo', { timeout: 1 });
  const first = await value('about');
  expect(textOf(await call('die'))).toMatch(/exited with status 3[^]*last words/);
  const second = await value('about');
  expect(textOf(await call('freeze'))).toContain('timed out');
  const third = await eventually(() => value('about'));
  expect(new Set([first, second, third].map(({ process }) => process)).size).toBe(3);
});

it("gives no caller of a shared server another's question or log", async () => {
  await box.setPolicy('demo', { isolation: 'shared' });
  const keyed = async (name: string) =>
    connect('http-session', (await box.must('POST', '/keys', { name, tools: ['*'] })).key);
  const [ann, bob] = [await keyed('ann'), await keyed('bob')];
  const question = { method: 'elicitation/create', params: FORM };
  const held = call('hold', {}, ann);
  await eventually(async () => expect(await value('about', {}, bob)).toMatchObject({ held: 1 }));
  expect((await value('ask', question, bob)).message).toContain('cannot tell whom to ask');
  await call('work', {}, bob);
  await call('release', {}, bob);
  await held;
  expect(await value('ask', question, bob)).toEqual(ACCEPTED);
  expect([ann.heard, bob.heard]).toEqual([[], ['asked']]);
});

it('honours fresh isolation, and refuses grants', async () => {
  await box.setPolicy('demo', { isolation: 'fresh' });
  expect((await value('about')).process).not.toBe((await value('about')).process);
  const reply = await box.api('PUT', '/tools/demo/policy', { grants: [{ tools: ['about'] }] });
  expect(reply.body.error).toContain('no box.call');
  await box.setPolicy('demo', {});
});

it('shows why a server does not start, without its secrets', async () => {
  await box.setSecret('TOKEN', 'hunter2-hunter2');
  expect(await refusal({ source, args: ['--needs-key'], policy: { secrets: ['TOKEN'] } })).toMatch(
    /status 1[^]*Set DEMO_KEY, not \*\*\*[^]*Demo server is starting/,
  );
  expect(await refusal({ source, entry: 'nothing' })).toContain('as the entry: serve-demo');
  expect(await refusal({ source, headers: {} })).toContain('takes no headers');
});

it('runs a module that speaks only 2026-07-28', async () => {
  await box.mustPutSource('modern', { source, entry: 'demo.modern' });
  expect(await value('modern')).toEqual({ who: ACCEPTED });
});

it('waits for a tool that is declared late', async () => {
  await box.mustPutSource('demo', { source, args: ['--late'] });
  expect(await toolNames(client)).toContain('late');
  expect(await value('late')).toBeNull();
});

it('keeps its versions until an upgrade, and takes the newest that this Python can run', async () => {
  index.publish(demoPackage('2.0'), { ...demoPackage('3.0'), python: '>=3.90' });
  await box.mustPutSource('demo', { source });
  expect(await value('about')).toMatchObject({ version: '1.0' });
  const { warnings } = await box.mustPutSource('demo', { source }, '?upgrade=true');
  expect(warnings).toEqual([expect.stringContaining('needs Python >=3.90')]);
  expect(await value('about')).toMatchObject({ version: '2.0' });
  await box.must('POST', '/tools/demo/rollback', {});
  expect(await value('about')).toMatchObject({ version: '1.0' });
  expect(await refusal({ source: `${source}@3.0` })).toContain('none is installed');
});

it('goes back to SDK 1 where SDK 2 fails, and hides Node from readabilipy', async () => {
  const checks = 'import mcp.fastmcp, os; assert os.system("node -v")';
  const old = demoPackage('1.0', 'box_test_old', checks);
  index.publish(
    { ...old, requires: ['mcp>=1', 'readabilipy'] },
    { name: 'readabilipy' },
    { name: 'mcp', version: '1.0', files: { 'mcp/fastmcp.py': '' } },
    { name: 'mcp', version: '2.0' },
  );
  const { warnings } = await box.mustPutSource('demo', { source: 'pypi:box-test-old' });
  expect(warnings).toEqual([expect.stringContaining('locked to mcp 1')]);
});
