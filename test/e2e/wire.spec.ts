import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { networkInterfaces } from 'node:os';
import { type Box, MAIN, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { initialize, openSession, openStream, rpc, rpc2026, send } from '../support/http';

const BIG = '9007199254740993';
const NEXT = '9007199254740994';
const withBig = <T extends { body: string }>(request: T) => ({
  ...request,
  body: request.body.replace('"BIG"', BIG),
});
const call = { name: 'pair', arguments: { n: 'BIG' } };

let box: Box;
beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('pair', '@mcp.tool\ndef pair(n: int) -> list[int]:\n    return [n, n + 1]');
});
afterAll(() => box.stop());

it.each(['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'])('speaks %s', async (version) => {
  const { body } = await send(box.mcpPort, '/mcp', initialize({}, version));
  expect(body).toContain(`"protocolVersion":"${version}"`);
});

it('serves a path with or without its last slash, and redirects neither', async () => {
  expect((await send(box.mcpPort, '/mcp/', initialize())).status).toBe(200);
  const stream = await openStream(box.mcpPort, '/sse/');
  stream.close();
  expect(stream.status).toBe(200);
  for (const path of ['/remove_mcp_tool', '/remove_mcp_tool/', '/add_mcp_tool']) {
    const reply = await send(box.adminPort, `${path}?mcp_tool_name=x`, { method: 'POST' });
    expect(reply.status).toBe(200);
  }
});

it('answers on each loopback address that the machine has', async () => {
  const addresses = Object.values(networkInterfaces()).flatMap((list) => list ?? []);
  for (const { address } of addresses.filter(({ address }) => /^(127.0.0.1|::1)$/.test(address))) {
    expect((await send(box.adminPort, '/healthz', { host: address })).status).toBe(200);
    expect((await send(box.mcpPort, '/mcp', { ...initialize(), host: address })).status).toBe(200);
  }
});

it('keeps a large integer exact over HTTP, in both directions', async () => {
  const session = await openSession(box.mcpPort);
  const requests = [rpc('tools/call', call), rpc('tools/call', call, session)];
  for (const request of [...requests, rpc2026('tools/call', call)]) {
    const { body } = await send(box.mcpPort, '/mcp', withBig(request));
    expect(body).toContain(`"structuredContent":{"result":[${BIG},${NEXT}]}`);
    expect(body).toMatch(new RegExp(`"text":"[^"]*${BIG}`));
  }
});

it('writes only protocol to stdout, keeps integers exact, and ends with its input', async () => {
  const child = spawn(process.execPath, [MAIN, 'stdio'], { env: box.env });
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  const lines = [initialize().body, 'not json', withBig(rpc('tools/call', call)).body];
  child.stdin.write(lines.join('\r\n').replace('"id":1', '"id":0') + '\n');
  await eventually(() => expect(output).toContain(`"result":[${BIG},${NEXT}]`));
  child.stdin.end();
  expect(await once(child, 'close')).toEqual([0, null]);
  const replies = output.trim().split('\n');
  const outcomes = replies
    .map((line) => JSON.parse(line))
    .map(({ id, error }) => error?.code ?? id);
  expect(outcomes.sort()).toEqual([-32700, 0, 1]);
});

it.each(['{"jsonrpc":', '', 'null', '[]', '"text"', '{"method":"tools/call"}'])(
  'answers the body %j with a JSON-RPC error',
  async (body) => {
    const reply = await send(box.mcpPort, '/mcp', { ...rpc('ping'), body });
    expect([reply.status, JSON.parse(reply.body).jsonrpc]).toEqual([400, '2.0']);
  },
);

it('holds every kind of silent stream open with comments', async () => {
  const session = await openSession(box.mcpPort);
  const listen = rpc2026('subscriptions/listen', { notifications: { toolsListChanged: true } });
  await box.mustAdd('slow', 'import time\n@mcp.tool\ndef slow(): time.sleep(40)');
  const streams = await Promise.all([
    openStream(box.mcpPort, '/sse'),
    openStream(box.mcpPort, '/mcp', { headers: { ...session, Accept: 'text/event-stream' } }),
    openStream(box.mcpPort, '/mcp', listen),
    openStream(box.mcpPort, '/mcp', rpc('tools/call', { name: 'slow' })),
    openStream(box.mcpPort, '/mcp', rpc2026('tools/call', { name: 'slow' })),
  ]);
  for (const stream of streams) {
    await eventually(() => expect(stream.text).toMatch(/^: ?keep-?alive/m));
    stream.close();
  }
});

it('names the content type to send, and the port that takes uploads', async () => {
  const post = (path: string) =>
    fetch(`http://127.0.0.1:${box.mcpPort}${path}`, { method: 'POST', body: '{}' });
  const [wrongType, wrongPort] = await Promise.all([post('/mcp'), post('/add_mcp_tool/')]);
  expect([wrongType.status, wrongPort.status]).toEqual([415, 404]);
  expect(await wrongType.text()).toMatch(/text\/plain.*application\/json/);
  expect(await wrongPort.text()).toContain('The admin API is on the next port.');
});
