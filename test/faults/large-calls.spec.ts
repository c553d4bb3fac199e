import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { MCP_HEADERS, rpc, send } from '../support/http';

const HOLD = `import time
@mcp.tool
def hold(value: object) -> str:
    time.sleep(60)
    return "done"
`;
const ASK = `from mcp.server.mcpserver import Context, MCPServer
server = MCPServer("asking")
@server.tool()
async def ask(value: str, ctx: Context) -> str:
    return (await ctx.session.elicit_form("Go on?", {"type": "object", "properties": {}})).action
`;
const FORWARD = `from mcp_box import box
@mcp.tool
def forward(length: int) -> str:
    return str(box.call("size", value="x" * length))
`;
const SIZE = '@mcp.tool\ndef size(value: str) -> int:\n    return len(value)\n';
/** Two fit a caller's share of the 1 MiB queue, and three do not. */
const LARGE = 'x'.repeat(200_000);
const SHARE_IS_FULL =
  'Your running and waiting calls fill your share of the queue (MCP_BOX_MAX_QUEUE_SIZE=1 MiB). Nothing was run; retry in 1 s.';

let box: Box, key: string, otherKey: string;
const agent = new Agent({ keepAlive: true });
let leaving: AbortController;

const bearer = (value: string) => ({ Authorization: `Bearer ${value}` });
const issueKey = async (name: string) =>
  (await box.must('POST', '/keys', { name, tools: ['*'] })).key as string;

async function gauge(name: string) {
  const metrics = await (await box.admin('/metrics', { headers: bearer(box.adminKey) })).text();
  return Number(new RegExp(`^mcp_box_${name} (\\d+)`, 'm').exec(metrics)?.[1]);
}

const expectHeld = (calls: number) =>
  eventually(async () =>
    expect(Math.floor((await gauge('queue_bytes')) / LARGE.length)).toBe(calls),
  );

/** Starts two large calls, which last until the test ends. */
function holdTwo(client: Client) {
  const call = { name: 'hold', arguments: { value: LARGE } };
  for (let count = 0; count < 2; count++)
    client.callTool(call, { signal: leaving.signal }).catch(() => undefined);
}

async function fillShare() {
  holdTwo(await box.connect('http-session', { key }));
  await expectHeld(2);
}

/** Sends a request's head, and leaves its body to the test. */
function begin(port: number, path: string, headers: object, as = key) {
  const all = { ...MCP_HEADERS, ...bearer(as), ...headers };
  const options = { host: '127.0.0.1', port, path, method: 'POST', headers: all, agent };
  const sent = request({ ...options, signal: leaving.signal }).on('error', () => undefined);
  sent.flushHeaders();
  return sent;
}

async function replyTo(sent: ReturnType<typeof begin>) {
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  const { statusCode: status, headers } = response;
  return { status, retryAfter: headers['retry-after'], body: await text(response) };
}

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_MAX_QUEUE_SIZE: '1MiB', MCP_BOX_SEND_TIMEOUT: '2' } });
  await Promise.all([
    box.mustAdd('hold', HOLD),
    box.mustAdd('size', SIZE),
    box.mustAdd('forward', FORWARD),
    box.mustAdd('ask', ASK),
  ]);
  await box.setPolicy('forward', { grants: [{ tools: ['size'] }] });
  [key, otherKey] = [await issueKey('flood'), await issueKey('other')];
});

beforeEach(() => {
  leaving = new AbortController();
});

// However a test's requests end, all their bytes must be given back.
afterEach(async () => {
  leaving.abort();
  await eventually(async () => expect(await gauge('queue_bytes')).toBe(0));
});

afterAll(async () => {
  agent.destroy();
  await box.stop();
});

it.each(['http-2026', 'http-session', 'sse'] as const)(
  'tells a client on %s that its share is full, and serves it again once it has cancelled',
  async (transport) => {
    const client = await box.connect(transport, { key });
    const size = (value: string) => client.callTool({ name: 'size', arguments: { value } });
    holdTwo(client);
    await eventually(async () => expect(await gauge('calls_running')).toBe(2));
    await expect(size(LARGE)).rejects.toThrow(SHARE_IS_FULL);
    expect(textOf(await size('small'))).toBe('5');
    leaving.abort();
    await expectHeld(0);
    expect(textOf(await size(LARGE))).toBe('200000');
  },
);

it('refuses a call on stdio as a tool error', async () => {
  const client = await box.connect('stdio');
  holdTwo(client);
  const result = await client.callTool({ name: 'size', arguments: { value: LARGE } });
  expect(result.isError).toBe(true);
  expect(textOf(result)).toBe(SHARE_IS_FULL);
});

it('refuses on both ports before a body has come, or in the middle of a chunked one', async () => {
  await fillShare();
  const refusal = { status: 429, retryAfter: '1', body: expect.stringContaining(SHARE_IS_FULL) };
  const routes = [
    [box.mcpPort, '/mcp'],
    [box.adminPort, '/api/v1/call/size'],
  ] as const;
  for (const [port, path] of routes) {
    expect(await replyTo(begin(port, path, { 'Content-Length': LARGE.length }))).toEqual(refusal);
    const chunked = begin(port, path, {});
    chunked.write(LARGE);
    expect(await replyTo(chunked)).toEqual(refusal);
  }
  await expectHeld(2);
});

it('repeats the refusal in the status line, for clients that show no more of it', async () => {
  await fillShare();
  const sent = begin(box.mcpPort, '/mcp', { 'Content-Length': LARGE.length });
  const [{ statusMessage }] = await once(sent, 'response');
  expect(statusMessage).toBe(SHARE_IS_FULL);
});

it('lets a client that closes its connection send all of a refused body, and read why', async () => {
  await fillShare();
  const call = rpc(
    'tools/call',
    { name: 'size', arguments: { value: LARGE.repeat(30) } },
    bearer(key),
  );
  const reply = await send(box.mcpPort, '/mcp', call);
  expect(JSON.parse(reply.body).error.message).toBe(SHARE_IS_FULL);
});

it("serves another key's large call, and the admin's upload, while one share is full", async () => {
  await fillShare();
  const reply = await box.must('POST', '/call/size', { value: LARGE }, { key: otherKey });
  expect(textOf(reply)).toBe('200000');
  expect(await box.add('long', `@mcp.tool\ndef long(): pass\n# ${LARGE}\n`)).toMatchObject({
    result: 0,
  });
});

it("counts a runbook's own calls toward the share of whoever called it", async () => {
  await fillShare();
  const forward = (as: string) =>
    box.must('POST', '/call/forward', { length: LARGE.length }, { key: as });
  expect(textOf(await forward(key))).toContain(SHARE_IS_FULL);
  expect(textOf(await forward(otherKey))).toBe('200000');
});

it('counts a parked call, and parks no more than leaves room for its retry', async () => {
  const client = await box.connect('http-2026', { key, capabilities: { elicitation: {} } });
  const answer = new Promise<(reply: { action: 'decline' }) => void>((asked) =>
    client.setRequestHandler('elicitation/create', () => new Promise(asked)),
  );
  const ask = () => client.callTool({ name: 'ask', arguments: { value: LARGE } });
  const first = ask();
  await answer;
  await expectHeld(1);
  await expect(ask()).rejects.toThrow(
    'too many of your calls are waiting for input (MCP_BOX_MAX_QUEUE_SIZE=1 MiB)',
  );
  await expectHeld(1);
  (await answer)({ action: 'decline' });
  expect(textOf(await first)).toBe('decline');
});

it('refuses only large calls once many keys have filled the queue', async () => {
  for (const each of await Promise.all(['a', 'b', 'c', 'd', 'e'].map(issueKey))) {
    begin(box.adminPort, '/api/v1/call/hold', {}, each).end(JSON.stringify({ value: LARGE }));
  }
  await expectHeld(5);
  expect(await replyTo(begin(box.mcpPort, '/mcp', { 'Content-Length': LARGE.length }))).toEqual({
    status: 503,
    retryAfter: '1',
    body: expect.stringContaining("Other callers' calls fill the queue"),
  });
  expect(textOf(await box.must('POST', '/call/size', { value: 'small' }, { key }))).toBe('5');
});

it('counts dense JSON by the memory that it takes once parsed', async () => {
  const body = JSON.stringify({ value: Array.from({ length: 2000 }, () => ({})) });
  begin(box.adminPort, '/api/v1/call/hold', {}).end(body);
  await eventually(async () =>
    expect(await gauge('queue_bytes')).toBeGreaterThan(20 * body.length),
  );
});

it('gives up on a body that stops coming', async () => {
  const reply = await replyTo(begin(box.mcpPort, '/mcp', { 'Content-Length': LARGE.length }));
  expect(reply.status).toBe(408);
  expect(reply.body).toContain('MCP_BOX_SEND_TIMEOUT=2');
});
