import { useDocs } from '../support/docs-session';

const PROSE = `## Setup

Unpack the archive.

### On Linux

Run the script.

## Limits & quotas

${'Nothing of note stands here. '.repeat(60)}A key may send ninety requests.

## Setup

Pair the device.

## Часы {#hours}

Open at nine.
`;
const CONTENTS = '- [Setup](#setup)\n- [Limits](#limits--quotas)\n\n';

const docs = useDocs({
  '/prose/llms.txt': `# Widgets\n\n${PROSE}`,
  '/fragments/llms.txt': `# Widgets\n\n${CONTENTS}${PROSE}`,
  '/one-link/llms.txt': `# Widgets\n\n- [Code](https://code.example/widgets)\n\n${PROSE}`,
  '/links/llms.txt': '# Widgets\n\n> A kit.\n\n- [Billing](billing.md)',
  '/links/llms-full.txt': '# Billing\n\nInvoices come monthly.',
  '/no-full/llms.txt': '# Widgets\n\n> A kit.\n\n- [Billing](billing.md)',
  '/gone/llms.txt': 'Not found',
  '/guide.md': PROSE,
});
const search = (path: string, query: string, scope = 'index') =>
  docs.ask('search', { query, source: `${docs.site.name}/${path}`, scope });

describe.each(['prose', 'fragments', 'one-link'])('the llms.txt of %s', (path) => {
  it.each(['index', 'full'])('is searched with scope=%s, and its hit is read', async (scope) => {
    const reply = await search(path, 'ninety', scope);
    expect(reply).toContain('ninety requests.');
    const section = await docs.ask('fetch', { url: /https:[^\s(]+#[^\s)]+/.exec(reply)![0] });
    expect(section).toContain('ninety requests.');
    expect(section).not.toMatch(/Unpack|Pair/);
  });

  it('can be added', async () => {
    const domain = `${docs.site.name}/${path}`;
    expect(await docs.ask('add_source', { domain, covers: 'x' })).toContain('"ok"');
  });
});

it('counts a long section once', async () => {
  expect(await search('prose', 'note')).toContain('(scope: index): 1.');
});

it('gives the section of any page that a fragment names', async () => {
  expect(await docs.fetch('/guide.md#on-linux')).toMatch(/^### On Linux\n\nRun the script.\n\n\[/);
});

describe('a fragment of an llms.txt', () => {
  const path = '/fragments/llms.txt';

  it.each([
    ['setup', '## Setup\n\nUnpack the archive.\n\n### On Linux\n\nRun the script.'],
    ['on-linux', '### On Linux\n\nRun the script.'],
    ['setup-1', '## Setup\n\nPair the device.'],
    ['hours', '## Часы {#hours}\n\nOpen at nine.'],
    [encodeURI('часы'), '## Часы {#hours}\n\nOpen at nine.'],
  ])('gives the section #%s', async (fragment, section) => {
    const reply = await docs.fetch(`${path}#${fragment}`);
    expect(reply.replace(/\n\n\[.*\]$/, '')).toBe(section);
  });

  it.each(['limits--quotas', 'limits-quotas'])('reads punctuation as in #%s', async (fragment) => {
    expect(await docs.fetch(`${path}#${fragment}`)).toMatch(/^## Limits & quotas/);
  });

  it('gives the whole file, and says so, where no heading matches', async () => {
    expect(await docs.fetch(`${path}#nothing`)).toMatch(/^\[No heading matches[^]*Unpack[^]*nine/);
  });
});

it('names the page of a full text that has no URLs, by its title in the index', async () => {
  expect(await search('links', 'invoices', 'full')).toContain(
    `Page: ${docs.site.url}/links/billing.md`,
  );
});

it('does not take a list of links, or an error message, for a text', async () => {
  await expect(search('no-full', 'kit', 'full')).rejects.toThrow('HTTP 404');
  const domain = `${docs.site.name}/gone`;
  await expect(docs.ask('add_source', { domain, covers: 'x' })).rejects.toThrow('not an index');
});
