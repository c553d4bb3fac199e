import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { build } from 'esbuild';
import type { Browser } from 'playwright-core';
import { type Box, startBox } from '../support/box';
import { send } from '../support/http';
import { launchChromium } from './browser';

/** A web application with the SDK's client. */
const APP = `
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';

globalThis.callOver = async (url, mode, key) => {
  const Transport = url.endsWith('/sse') ? SSEClientTransport : StreamableHTTPClientTransport;
  const requestInit = { headers: { Authorization: 'Bearer ' + key } };
  const transport = new Transport(new URL(url), { requestInit });
  const client = new Client({ name: 'page', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(transport);
  const texts = (await client.listTools()).tools.map(({ name }) => name);
  for (const name of ['Ada', 'Bob'])
    texts.push((await client.callTool({ name: 'greet', arguments: { name } })).content[0].text);
  const hadSession = transport.sessionId !== undefined;
  await transport.terminateSession?.();
  await client.close();
  return { texts, hadSession };
};

globalThis.request = (url, init, header) =>
  fetch(url, init).then((response) => [response.status, response.headers.get(header)], () => 'blocked');
`;

let box: Box, browser: Browser, site: Server, key: string;

// Chromium resolves every name under localhost to loopback by itself.
async function pageAt(name: string) {
  const page = await browser.newPage();
  await page.goto(`http://${name}.localhost:${(site.address() as AddressInfo).port}/`);
  return (action: string, ...args: unknown[]) =>
    page.evaluate(`${action}(...${JSON.stringify(args)})`);
}

const mcp = (path: string) => `http://127.0.0.1:${box.mcpPort}${path}`;
const api = (path: string) => `http://127.0.0.1:${box.adminPort}/api/v1${path}`;
const asAdmin = (init = {}) => ({ headers: { Authorization: `Bearer ${box.adminKey}` }, ...init });

beforeAll(async () => {
  const stdin = { contents: APP, resolveDir: __dirname };
  const { outputFiles } = await build({ stdin, bundle: true, write: false, format: 'esm' });
  site = createServer(({ url }, response) => {
    const isScript = url === '/app.js';
    response.setHeader('Content-Type', isScript ? 'text/javascript' : 'text/html');
    response.end(isScript ? outputFiles[0]!.text : '<script type="module" src="app.js"></script>');
  });
  await once(site.listen(0, '127.0.0.1'), 'listening');
  box = await startBox({
    env: { MCP_BOX_AUTH: 'required', MCP_BOX_ALLOWED_HOSTS: 'app.localhost' },
  });
  await box.mustAdd('greet', '@mcp.tool\ndef greet(name: str): return f"Hello, {name}"\n');
  ({ key } = await box.must('POST', '/keys', { name: 'page', tools: ['greet'] }));
  browser = await launchChromium();
});

afterAll(async () => {
  await browser?.close();
  await box?.stop();
  site.close();
});

it.each([
  ['/mcp', 'legacy', true],
  ['/mcp', { pin: '2026-07-28' }, false],
  ['/sse', 'legacy', false],
])('serves a page on an allowed origin at %s, as %j', async (path, mode, hadSession) => {
  const inPage = await pageAt('app');
  expect(await inPage('callOver', mcp(path), mode, key)).toEqual({
    texts: ['greet', 'Hello, Ada', 'Hello, Bob'],
    hadSession,
  });
});

it('lets that page read refusals, the admin API and its streams', async () => {
  const inPage = await pageAt('app');
  expect(await inPage('request', mcp('/mcp'), { method: 'POST' }, 'WWW-Authenticate')).toEqual([
    401,
    'Bearer realm="mcp-box"',
  ]);
  const put = asAdmin({ method: 'PUT', body: 'a value' });
  expect(await inPage('request', api('/secrets/A'), put, 'Allow')).toEqual([204, null]);
  expect(await inPage('request', api('/tools/greet'), asAdmin(), 'ETag')).toEqual([
    200,
    (await box.api('GET', '/tools/greet')).headers.get('ETag') ?? 'an ETag',
  ]);
  expect(await inPage('request', api('/calls/tail'), asAdmin(), 'Content-Type')).toEqual([
    200,
    'text/event-stream',
  ]);
});

it('gives a page on any other origin nothing, on either port', async () => {
  const inPage = await pageAt('other');
  for (const url of [mcp('/mcp'), mcp('/sse'), api('/keys')])
    expect(await inPage('request', url, asAdmin(), 'Allow')).toBe('blocked');
  for (const port of [box.mcpPort, box.adminPort]) {
    const { status, headers } = await send(port, '/mcp', {
      method: 'OPTIONS',
      headers: { Origin: 'http://other.localhost', 'Access-Control-Request-Method': 'POST' },
    });
    expect(status).toBe(403);
    expect(Object.keys(headers).filter((name) => name.startsWith('access-control'))).toEqual([]);
  }
});
