import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { startBox, textOf } from '../support/box';
import { redirect, useDocs } from '../support/docs-session';

const ARTICLE = `<!doctype html><html><head><title>Guide</title><script>track()</script></head><body>
<nav><a href="/">Menu</a></nav><main><h1>Guide<a class="headerlink" href="#g">¶</a></h1>
<p>Call <code>do_it</code>, as <a href="../api">the API</a> says.</p>
<pre><code class="language-js"><span>a &lt; b</span>\n  go()</code></pre>
<table><thead><tr><th>Key</th></tr></thead><tbody><tr><td>x_y</td></tr></tbody></table></main><footer>Legal</footer></body></html>`;

const docs = useDocs(
  {
    '/docs/guide': ARTICLE,
    '/old': '<html><head><meta http-equiv="Refresh" content="0; URL=/docs/guide"></head></html>',
    '/both':
      '<html><head><link rel="alternate" type="text/markdown" href="/both.md"></head><body>html</body></html>',
    '/both.md': 'markdown',
    '/head':
      '<html><head><link rel="alternate" type="text/markdown" href="/llms.txt"><noscript><meta http-equiv="refresh" content="0;url=/both.md"></noscript></head><body><main>own</main></body></html>',
    '/llms.txt': 'index',
    '/lines':
      '<main><h3><button>Why?</button></h3><pre><code><div>a = 1</div><div>b = 2</div></code></pre></main>',
    '/cells':
      '<main><table></table><table><tr><td><p>a|b</p><p>c</p></td><td>d</td></tr></table></main>',
    '/utf16': Buffer.from('\ufeff<html><body><main><b>wide</b></main></body></html>', 'utf16le'),
    '/spa/real': '<main>short</main>',
    '/spa/*': '<!doctype html><title>App</title><div id="root">Loading</div>',
    '/gbk': (_request, response) =>
      response.setHeader('Content-Type', 'text/plain; charset=gbk').end(Buffer.from([0xb3, 0xc7])),
    '/pdf': (_request, response) =>
      response.setHeader('Content-Type', 'application/pdf').end('%PDF'),
    '/bomb': (_request, response) =>
      response.setHeader('Content-Encoding', 'gzip').end(gzipSync('a'.repeat(5_000_000))),
    '/zipped': (_request, response) =>
      response.setHeader('Content-Encoding', 'gzip').end(gzipSync('small')),
    '/drip': (_request, response) => void response.write('a'),
    '/loop': redirect('/loop'),
    '/large/*': 'a'.repeat(90_000),
  },
  {
    HOSTOPS_MCP_LLMS_CACHE_TTL: '0',
    HOSTOPS_MCP_LLMS_TIMEOUT: '3',
    HOSTOPS_MCP_LLMS_MAX_BYTES: '100000',
    HOSTOPS_MCP_LLMS_CACHE_SIZE: '200000',
  },
);

it('asks for markdown first, and turns HTML into it', async () => {
  const markdown = `# Guide\n\nCall \`do_it\`, as [the API](${docs.site.url}/api) says.\n\n\`\`\`js\na < b\n  go()\n\`\`\`\n\n| Key |\n| --- |\n| x_y |`;
  expect(await docs.fetch('/docs/guide')).toBe(markdown);
  expect(docs.site.requests[0]!.headers.accept).toMatch(/^text\/markdown/);
  expect(await docs.fetch('/old')).toBe(markdown);
});

it.each([
  ['/both', 'markdown'],
  ['/gbk', '城'],
  ['/head', 'own'],
  ['/lines', '### Why?\n\n```\na = 1\nb = 2\n```'],
  ['/cells', '| a\\|b c | d |\n| --- | --- |'],
  ['/utf16', '**wide**'],
  ['/spa/real', 'short'],
  ['/zipped', 'small'],
])('reads %s as %j', async (path, text) => {
  expect(await docs.fetch(path)).toBe(text);
});

it.each([
  ['/spa/page', 'SPA stub'],
  ['/pdf', 'not text'],
  ['/bomb', 'HOSTOPS_MCP_LLMS_MAX_BYTES=100000'],
  ['/drip', 'HOSTOPS_MCP_LLMS_TIMEOUT=3'],
  ['/loop', 'more than 5 times'],
])('refuses %s', async (path, reason) => {
  await expect(docs.fetch(path)).rejects.toThrow(reason);
});

it('sends nothing to a refused URL, directly or after a redirect', async () => {
  const { site } = docs;
  // This very site, under a name that is not allowed.
  for (const url of [`https://127.0.0.1:${site.port}/private`, `http://${site.name}/private`]) {
    site.routes['/away'] = redirect(url);
    site.routes['/refresh'] =
      `<html><head><meta http-equiv="refresh" content="0;url=${url}"></head></html>`;
    for (const start of [url, `${site.url}/away`, `${site.url}/refresh`]) {
      await expect(docs.ask('fetch', { url: start })).rejects.toThrow(/ALLOW_HOSTS|only https/);
    }
  }
  expect(site.requests.map(({ url }) => url)).not.toContain('/private');
});

it.each([
  ['ETag', 'if-none-match', '"v1"'],
  ['Last-Modified', 'if-modified-since', 'Thu, 01 Jan 2026 00:00:00 GMT'],
])(
  'revalidates by %s, and serves a stale copy while the site is down',
  async (name, condition, value) => {
    const { routes } = docs.site;
    const path = `/${name}`;
    await expect(docs.fetch(path)).rejects.toThrow('404');
    routes[path] = (_request, response) => response.setHeader(name, value).end('first');
    expect(await docs.fetch(path)).toBe('first');
    routes[path] = ({ headers }, response) =>
      response.writeHead(headers[condition] === value ? 304 : 400).end();
    expect(await docs.fetch(path)).toBe('first');

    routes[path] = (_request, response) => response.writeHead(503).end();
    expect(await docs.fetch(path)).toMatch(/^\[This is a stale copy, .*503\.\]\n\nfirst$/);
    routes[path] = (request) => request.socket.destroy();
    expect(await docs.fetch(path)).toMatch(/stale copy[^]*first$/);
    routes[path] = 'second';
    expect(await docs.fetch(path)).toBe('second');
  },
);

it('keeps the cache within its size', async () => {
  for (const name of ['a', 'b', 'c', 'd']) await docs.fetch(`/large/${name}`);
  const directory = join(docs.site.env.MCP_BOX_CACHE_DIR, 'llms', 'downloads');
  const sizes = readdirSync(directory).map((name) => statSync(join(directory, name)).size);
  expect(sizes.filter((size) => size > 90_000)).toHaveLength(2);
});

it('goes through HTTPS_PROXY, and still refuses what is private', async () => {
  const { site } = docs;
  const tunnels: unknown[] = [];
  const proxy = createServer().on('connect', ({ url }, client) => {
    tunnels.push(url);
    const upstream = connect(site.port, '127.0.0.1', () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const socket of [client, upstream]) socket.on('error', () => undefined);
    client.pipe(upstream).pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const HTTPS_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const unset = { no_proxy: undefined, NO_PROXY: undefined, https_proxy: undefined };
  const box = await startBox({ env: { ...site.env, ...unset, HTTPS_PROXY } });
  try {
    const client = await box.connect('stdio');
    const fetch = async (url: string) =>
      textOf(await client.callTool({ name: 'llms_fetch', arguments: { url } }));
    expect(await fetch(`${site.url}/both.md`)).toBe('markdown');
    expect(await fetch(`https://127.0.0.1:${site.port}/both.md`)).toContain('ALLOW_HOSTS');
    expect(tunnels).toEqual([site.name]);
  } finally {
    await box.stop();
    proxy.close();
  }
});
