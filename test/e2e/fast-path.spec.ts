import { type Box, startBox } from '../support/box';
import { openSession, rpc, rpc2026, send } from '../support/http';

const TOOLS = `
from mcp_box import Context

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

async function exchange(request: ReturnType<typeof rpc>) {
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
