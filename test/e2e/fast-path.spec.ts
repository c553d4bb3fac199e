import { Agent } from 'node:http';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { openSession, openStream, rpc, rpc2026, send } from '../support/http';

const TOOLS = `
import time
from mcp_box import Context

@mcp.tool
def stay(ctx: Context):
    ctx.info("begun")
    time.sleep(100)

@mcp.tool
def chatty(n: int, ctx: Context) -> int:
    ctx.info("quiet")
    ctx.report_progress(1, 2)
    ctx.error("loud")
    return n

@mcp.tool
def add(a: int, b: int) -> int:
    return a + b
`;

let box: Box;
beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('tools', TOOLS);
});
afterAll(() => box.stop());

/** Nothing of one request may carry over to the next on a kept-alive connection. */
async function onUsedConnection(request: ReturnType<typeof rpc>, headers = {}) {
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  await send(box.mcpPort, '/mcp', { ...rpc('ping', {}, headers), agent });
  return { ...request, agent };
}

async function exchange(request: ReturnType<typeof rpc>) {
  const answer = await exchangeOnce(request);
  expect(await exchangeOnce(await onUsedConnection(request))).toEqual(answer);
  return answer;
}

async function exchangeOnce(request: ReturnType<typeof rpc>) {
  const { status, body } = await send(box.mcpPort, '/mcp', request);
  const lines = body.startsWith('{') ? [body] : (body.match(/(?<=^data: ).*/gm) ?? []);
  return { status, messages: lines.map((line) => JSON.parse(line)) };
}

function withParams(request: ReturnType<typeof rpc>, { _meta, ...params }: any) {
  const message = JSON.parse(request.body);
  message.params = { ...message.params, ...params, _meta: { ...message.params._meta, ..._meta } };
  return { ...request, body: JSON.stringify(message) };
}

it.each([
  { name: 'add', arguments: { a: 1, b: 2 } },
  { name: 'add', arguments: { a: 'one' } },
  { name: 'missing' },
  { name: 'chatty', arguments: { n: 1 } },
  {
    name: 'chatty',
    arguments: { n: 1 },
    _meta: { progressToken: 'p', 'io.modelcontextprotocol/logLevel': 'error' },
  },
])('answers %j exactly as the SDK does', async (params) => {
  const session = await openSession(box.mcpPort);
  await exchange(rpc('logging/setLevel', { level: 'warning' }, session));
  const forms = [
    rpc('tools/call'),
    rpc('tools/call', {}, session),
    rpc2026('tools/call', { name: params.name }),
  ];
  for (const form of forms) {
    const fast = await exchange(withParams(form, params));
    // A parameter that the fast path does not know leaves the call to the SDK.
    expect(await exchange(withParams(form, { ...params, unknown: 1 }))).toEqual(fast);
    expect(fast.messages.at(-1).id).toBe(1);
  }
});

it.each([
  [{ 'Mcp-Name': 'chatty' }, {}],
  [{ 'Mcp-Method': 'ping' }, {}],
  [{ 'MCP-Protocol-Version': '2025-06-18' }, {}],
  [{}, { 'io.modelcontextprotocol/clientCapabilities': 'none' }],
  [{}, { 'io.modelcontextprotocol/protocolVersion': '2099-01-01' }],
  [{}, { 'io.modelcontextprotocol/logLevel': 'loud' }],
])('runs no call whose headers %j or metadata %j are wrong', async (headers, _meta) => {
  const request = withParams(rpc2026('tools/call', { name: 'add' }), { _meta });
  const { status } = await exchange({ ...request, headers: { ...request.headers, ...headers } });
  expect(status).toBe(400);
});

const ADD = { name: 'add', arguments: { a: 1, b: 2 } };

it.each([
  [{ Host: 'evil.example' }, 403],
  [{ Origin: 'https://evil.example' }, 403],
  [{ Authorization: 'Bearer wrong' }, 401],
  [{ 'X-Forwarded-For': '192.0.2.1' }, 401],
  [{ 'Mcp-Session-Id': 'unknown' }, 404],
  [{ 'Content-Type': 'text/plain' }, 415],
])('refuses a call with %j', async (headers, status) => {
  expect(await exchange(rpc('tools/call', ADD, headers))).toMatchObject({ status });
});

describe('on a connection that has been used', () => {
  const newKey = async (tools: string[]) => {
    const { id, key } = await box.must('POST', '/keys', { name: 'used', tools });
    return { id, headers: { Authorization: `Bearer ${key}` } };
  };

  it('gives each call the rights of its own key', async () => {
    const [narrow, wide] = [await newKey(['chatty']), await newKey(['*'])];
    const call = await onUsedConnection(rpc('tools/call', ADD, narrow.headers), wide.headers);
    expect((await exchangeOnce(call)).messages[0].error.message).toContain('Unknown tool');
  });

  it('ends the call of a key that is revoked, and refuses its next', async () => {
    const { id, headers } = await newKey(['*']);
    const next = await onUsedConnection(rpc('tools/call', ADD, headers), headers);
    const call = await onUsedConnection(rpc('tools/call', { name: 'stay' }, headers), headers);
    const stream = await openStream(box.mcpPort, '/mcp', call);
    await box.must('DELETE', `/keys/${id}`);
    await eventually(() => expect(stream.ended).toBe(true));
    expect(await exchangeOnce(next)).toMatchObject({ status: 401 });
  });

  it('cancels the call of a client that hangs up', async () => {
    const call = await onUsedConnection(rpc('tools/call', { name: 'stay' }));
    (await openStream(box.mcpPort, '/mcp', call)).close();
    await eventually(async () => {
      const { items } = await box.must('GET', '/calls?tool=stay&caller=anonymous');
      expect(items).toMatchObject([{ outcome: 'cancelled' }]);
    });
  });
});
