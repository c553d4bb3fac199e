import { rmSync } from 'node:fs';
import { redirect, useDocs } from '../support/docs-session';

const LONG = Array.from({ length: 300 }, (_, n) => `Paragraph ${n} 😀 of the guide.`).join('\n\n');
const filler = 'Nothing of note stands on this line.\n'.repeat(40);
const FULL = `# Installing
Source: https://localhost/install

Download the archive.

# Connections
Source: https://localhost/connections

## Retrying

${filler}\`\`\`python
# comment
client = connect(max_retry_count=3)
\`\`\`
${filler}
## 超时

可以在配置文件中设置连接超时时间。

## Настройка

Ограничения задаются в файлах настроек.
`;

const docs = useDocs(
  {
    '/llms.txt':
      '\ufeff# Widgets\r\n\r\n> A kit.\r\n\r\n## Guides\r\n\r\n1. [The guide](guide.md): Authentication and more\r\n- [Billing](/billing.md)\r\n',
    '/llms-full.txt': FULL,
    '/guide.md': LONG,
    '/moved/llms.txt': redirect('/v2/llms.txt'),
    '/v2/llms.txt': '- [Page](page.md)',
    '/prose/llms.txt': '# Only words',
    '/html/llms.txt': redirect('/home'),
    '/home': '<!doctype html><h1>Welcome</h1>',
    '/everything': redirect('/llms-full.txt'),
    '/spa/*': '<!doctype html><title>App</title><div id="root"></div><script src="/a.js"></script>',
    '/nohead/llms.txt': (request, response) =>
      request.method === 'HEAD' ? response.writeHead(405).end() : response.end('- [A](a.md)'),
  },
  { HOSTOPS_MCP_LLMS_PAGE_CHARS: '3000', HOSTOPS_MCP_LLMS_HIT_CHARS: '400' },
);
const { ask } = docs;
const json = async (tool: string, args = {}) => JSON.parse(await ask(tool, args));
const searchFull = (query: string) =>
  ask('search', { query, source: docs.site.name, scope: 'full' });

it('adds a source, which outlasts a restart and a wiped cache, and fetches nothing at start', async () => {
  const { site, box } = docs;
  expect(await json('add_source', { domain: site.name, covers: 'widgets' })).toEqual({
    domain: site.name,
    index: `${site.url}/llms.txt`,
    covers: 'widgets',
    full_size: Buffer.byteLength(FULL),
    default: false,
    state: 'ok',
    detail: '',
  });
  await expect(ask('add_source', { domain: `${site.url}/`, covers: 'x' })).rejects.toThrow(
    'already exists',
  );

  rmSync(site.env.MCP_BOX_CACHE_DIR, { recursive: true });
  const requests = site.requests.length;
  await box.restart();
  docs.client = await box.connect();
  expect(site.requests).toHaveLength(requests);
  expect(await json('list_sources')).toMatchObject({
    checked_ago: 0,
    sources: [{ domain: site.name, state: 'ok' }],
  });
  expect((await json('list_sources')).checked_ago).toBeGreaterThan(0);
  expect(site.requests).toHaveLength(requests + 1);
});

it('reads the index, with absolute links and the files beside it', async () => {
  const { url, name } = docs.site;
  const index = await ask('index', { source: name });
  expect(index).toContain(
    `# Widgets\n\n> A kit.\n\n## Guides\n\n- [The guide](${url}/guide.md): Auth`,
  );
  expect(index).toContain(`- ${url}/llms-full.txt: ${Buffer.byteLength(FULL)} bytes`);
  expect(await ask('index', { source: `${name}/moved` })).toBe(`- [Page](${url}/v2/page.md)`);
});

it('searches the indexes of all sources, and says which it skipped', async () => {
  const { site } = docs;
  site.routes['/gone/llms.txt'] = '- [Auth](auth.md)';
  for (const path of ['gone', 'nohead'])
    await ask('add_source', { domain: `${site.name}/${path}`, covers: path });
  delete site.routes['/gone/llms.txt'];
  rmSync(site.env.MCP_BOX_CACHE_DIR, { recursive: true });

  const reply = await ask('search', { query: 'how does auth work?' });
  expect(reply).toContain(`Sources searched: ${site.name} (1), ${site.name}/nohead (0).`);
  expect(reply).toMatch(/Skipped \S+\/gone: .*404/);
  expect(reply).toContain(
    `- [The guide](${site.url}/guide.md): Authentication and more\n  In: ${site.name} > Guides`,
  );

  expect(await json('remove_source', { domain: `${site.url}/gone/llms.txt` })).toMatchObject({
    covers: 'gone',
  });
  expect((await json('list_sources')).sources).toHaveLength(2);
});

it.each([
  ['What is the maxRetryCount?', 'Connections > Retrying'],
  ['如何设置超时', 'Connections > 超时'],
  ['Как задать ограничение в файле?', 'Connections > Настройка'],
  ['间', 'Connections > 超时'],
  ['installation', 'Installing'],
])('ranks the right section first for %j', async (query, path) => {
  expect(await searchFull(query)).toContain(`## 1. ${path}\n`);
});

it('shows the match with its code block, and a way to read the whole section', async () => {
  const reply = await searchFull('max_retry_count');
  expect(reply).toContain('Page: https://localhost/connections');
  expect(reply).toMatch(
    /…\nNothing[^]*```python\n# comment\nclient = connect\(max_retry_count=3\)\n```\n[^]*…$/,
  );
  expect(reply.length).toBeLessThan(800);

  const url = /Section: (\S+)/.exec(reply)![1];
  expect(await ask('fetch', { url })).toContain('# Connections > Retrying');
  const next = /Next section.*: (\S+)\]/.exec(await ask('fetch', { url, offset: 2500 }))![1]!;
  expect(await ask('fetch', { url: encodeURI(next) })).toContain('连接超时');
});

it('searches a full text that is named in place of a source', async () => {
  const source = `${docs.site.url}/llms-full.txt`;
  expect(await ask('search', { query: 'archive', source, scope: 'full' })).toContain(
    '## 1. Installing',
  );
});

it('pages through a document, and loses nothing', async () => {
  const pieces = [];
  for (let offset: string | undefined = '0'; offset;) {
    const reply = await docs.fetch('/guide.md', Number(offset));
    pieces.push(/^\[.*\]\n\n([^]*)\n\n\[.*\]$/.exec(reply)![1]!);
    offset = /offset=(\d+)/.exec(reply)?.[1];
  }
  expect([pieces.length, pieces.join('')]).toEqual([4, LONG]);
  await expect(docs.fetch('/guide.md', 99_999)).rejects.toThrow('past the end');
});

it('never returns a full text whole', async () => {
  for (const path of ['/llms-full.txt', '/llms%2Dfull.txt?x', '/everything']) {
    await expect(docs.fetch(path)).rejects.toThrow('scope=full');
  }
  await expect(ask('index', { source: `${docs.site.url}/llms-full.txt` })).rejects.toThrow(
    'scope=full',
  );
});

it.each([
  ['prose', 'has no links'],
  ['html', 'an HTML page, not an index'],
  ['spa', 'SPA stub'],
  ['missing', 'HTTP 404'],
])('refuses to add the source %s', async (path, reason) => {
  await expect(
    ask('add_source', { domain: `${docs.site.name}/${path}`, covers: 'x' }),
  ).rejects.toThrow(reason);
});

it('refuses a blank query, a full search of no source, and an unknown removal', async () => {
  await expect(ask('search', { query: ' ' })).rejects.toThrow('blank');
  await expect(ask('search', { query: 'a', scope: 'full' })).rejects.toThrow('needs a source');
  await expect(ask('remove_source', { domain: 'localhost' })).rejects.toThrow('no source');
});
