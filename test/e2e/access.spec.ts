import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { initialize, openStream, rpc, rpc2026, send } from '../support/http';

const TOOL = '@mcp.tool\ndef hello(): return "hi"';
type Headers = Record<string, string>;

let box: Box;
afterEach(() => box.stop());

const key = () => ({ Authorization: `Bearer ${box.adminKey}` });
const add = (headers: Headers = {}) =>
  send(box.adminPort, '/add_mcp_tool/?mcp_tool_name=t', { method: 'POST', body: TOOL, headers });

/** The distinct statuses of every way in that is not public. */
async function statuses(headers: Headers) {
  const stream = await openStream(box.mcpPort, '/sse', { headers });
  stream.close();
  const modern = rpc2026('tools/call', { name: 'hello' });
  const replies = await Promise.all([
    send(box.mcpPort, '/mcp', initialize(headers)),
    send(box.mcpPort, '/mcp', rpc('tools/call', { name: 'hello' }, headers)),
    send(box.mcpPort, '/mcp', { ...modern, headers: { ...modern.headers, ...headers } }),
    send(box.adminPort, '/remove_mcp_tool/?mcp_tool_name=x', { method: 'POST', headers }),
    add(headers),
  ]);
  return [...new Set([stream, ...replies].map(({ status }) => status))];
}

it('makes an admin key, prints it once, and keeps it private', async () => {
  box = await startBox();
  const first = box.adminKey;
  expect(statSync(join(box.home, 'config', 'admin.key')).mode & 0o777).toBe(0o600);
  await box.restart();
  expect(await statuses(key())).toEqual([200]);
  expect(box.adminKey).toBe(first);
  expect(box.output().split(first)).toHaveLength(2);
  expect(readFileSync(join(box.home, 'logs', 'mcpbox.log'), 'utf8')).not.toContain(first);
});

it('serves a direct caller on loopback with no key, but not a forwarded one or a wrong key', async () => {
  box = await startBox();
  expect(await statuses({})).toEqual([200]);
  for (const name of ['X-Forwarded-For', 'Forwarded', 'X-Real-IP', 'Via', 'Authorization']) {
    expect(await statuses({ [name]: 'Bearer wrong' })).toEqual([401]);
  }
  expect(await statuses({ 'X-Forwarded-For': '192.0.2.1', ...key() })).toEqual([200]);
});

it.each([
  ['MCP_BOX_AUTH', { env: { MCP_BOX_AUTH: 'required', MCP_BOX_ADMIN_KEY: 'given-key' } }],
  ['MCP_BOX_PUBLIC_URL', { env: { MCP_BOX_PUBLIC_URL: 'https://box.example' } }],
  ['not bound to loopback', { args: ['--host', '0.0.0.0'] }],
])('needs a key, and says why and how: %s', async (reason, options) => {
  box = await startBox(options);
  expect(await statuses({})).toEqual([401]);
  expect(await statuses(key())).toEqual([200]);
  expect((await box.admin('/healthz')).status).toBe(200);

  const refusal = await add();
  expect(refusal.headers['www-authenticate']).toMatch(/^Bearer/);
  expect(JSON.parse(refusal.body)).toEqual({ result: 3, error: expect.stringContaining(reason) });
  expect(refusal.body).toMatch(/Authorization: Bearer.*admin\.key/);
  expect(box.output()).not.toContain('given-key');
});

it('serves anyone with MCP_BOX_AUTH=open, and warns', async () => {
  box = await startBox({ env: { MCP_BOX_AUTH: 'open' }, args: ['--host', '0.0.0.0'] });
  expect(await statuses({ 'X-Forwarded-For': '192.0.2.1' })).toEqual([200]);
  await eventually(() => expect(box.output()).toContain('MCP_BOX_AUTH=open'));
});

it('needs a key to add a tool where there is no sandbox, even when open', async () => {
  box = await startBox({ env: { SANDBOX_MODE: 'local', MCP_BOX_AUTH: 'open' } });
  expect(await add()).toMatchObject({ status: 401, body: expect.stringContaining('local') });
  expect((await add(key())).status).toBe(200);
  const client = await box.connect();
  expect(textOf(await client.callTool({ name: 'hello' }))).toBe('hi');
});

it('refuses a foreign Host or Origin on every route, naming the setting', async () => {
  box = await startBox({ env: { MCP_BOX_ALLOWED_HOSTS: 'box.internal' } });
  const foreign: Headers[] = [{ Host: 'evil.example' }, { Origin: 'https://evil.example' }];
  for (const headers of foreign) {
    expect(await statuses({ ...headers, ...key() })).toEqual([403]);
    for (const port of [box.mcpPort, box.adminPort]) {
      for (const path of ['/healthz', '/messages']) {
        const { status, body } = await send(port, path, { headers });
        expect([status, body]).toEqual([403, expect.stringContaining('MCP_BOX_ALLOWED_HOSTS')]);
      }
    }
  }
  expect(await statuses({ Host: 'box.internal:80', Origin: 'http://box.internal' })).toEqual([200]);
});

it('gives URLs that work under a path behind a proxy', async () => {
  box = await startBox({ env: { MCP_BOX_PUBLIC_URL: 'https://example.com/box' } });
  const headers = { Host: 'example.com', ...key() };
  expect(JSON.parse((await add(headers)).body)).toMatchObject({
    mcp_box_url: 'https://example.com/box/sse',
    mcp_url: 'https://example.com/box/mcp',
  });
  const stream = await openStream(box.mcpPort, '/sse', { headers });
  await eventually(() => expect(stream.text).toContain('data: /box/messages?sessionId='));
});
