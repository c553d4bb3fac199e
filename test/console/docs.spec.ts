import { writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Browser } from 'playwright-core';
import { type Box, startBox, tempDirectory, textOf, toolNames } from '../support/box';
import { startDocsSite } from '../support/docs-site';
import { launchChromium, Tab } from './browser';

const KETTLES = '# Kettles\n\n## Guides\n\n- [Descaling](/descaling.md): Remove limescale\n';
const TAPS = '# Taps\n\n- [Aerators](/taps/aerators.md): They catch limescale\n';
const SECRET = 'an encryption key of more than 32 characters';

let site: Awaited<ReturnType<typeof startDocsSite>>;
let box: Box;
let browser: Browser;
let tab: Tab;

const taps = () => `${site.name}/taps`;
const row = (text: string) =>
  tab.page.getByRole('row').filter({ has: tab.page.getByText(text, { exact: true }) });
const hit = (name: string) =>
  tab.page.getByRole('group', { name: 'Results' }).getByRole('button', { name });

// The tests are one visit, in order.
beforeAll(async () => {
  const home = tempDirectory();
  site = await startDocsSite(home, {
    '/llms.txt': KETTLES,
    '/llms-full.txt':
      '# Kettles\n\n## Boiling\n\nWater boils at sea level.\n\n## Pouring\n\nTilt it slowly.\n',
    '/descaling.md': `# Descaling\n\n${'Use citric acid.\n\n'.repeat(7000)}Rinse at last.\n`,
    '/taps/llms.txt': TAPS,
  });
  writeFileSync(join(home, '.env'), 'HOSTOPS_MCP_LLMS_TIMEOUT=600\n');
  const limits = { HOSTOPS_MCP_LLMS_PAGE_CHARS: '3000', MCP_BOX_ENCRYPTION_KEY: SECRET };
  box = await startBox({ home, env: { ...site.env, ...limits } });
  browser = await launchChromium();
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.signIn(box);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
  site.stop();
});

describe('the Docs page', () => {
  afterEach(async () =>
    expect(await tab.page.locator('main').innerText()).not.toMatch(/llms_|scope=|offset/),
  );

  it('adds sources from pasted names', async () => {
    await tab.follow('Docs');
    for (const name of [site.name, taps()]) {
      await tab.press('Add source');
      await tab.field('Site').fill(`${name} `);
      await tab.field('Covers').fill('Kitchens');
      await tab.answer('Add source');
      await tab.sees(/^available$/, row(name));
    }
  });

  it('reads a long page to its end', async () => {
    await tab.field('Search the documentation').fill('limescale ');
    await tab.press('Search');
    await hit('Descaling').click();
    await tab.sees('Use citric acid.');
    expect(await tab.page.getByRole('dialog').innerText()).not.toMatch(/call again|offset/);
    await tab.press('Show more');
    await tab.sees('Rinse at last.');
    expect(await tab.page.getByRole('region', { name: 'Page' }).textContent()).toBe(
      site.routes['/descaling.md'],
    );
    await tab.answer('Close');
  });

  it('lists full-text hits to click, and keeps the search on a reload and on Back', async () => {
    await tab.field('Source').selectOption(site.name);
    await tab.field('Scope').selectOption('Full text');
    await tab.field('Search the documentation').fill('boils');
    await tab.press('Search');
    await tab.page.reload();
    await tab.follow('Connect');
    await tab.page.goBack();
    await hit('Kettles > Boiling').click();
    await tab.sees('Water boils at sea level.', tab.page.getByRole('dialog'));
    await tab.answer('Next section');
    await tab.sees('Tilt it slowly.');
    await tab.answer('Close');
    expect(await tab.field('Search the documentation').inputValue()).toBe('boils');
  });

  it("advises a person, not a model, where a site's full text is missing", async () => {
    site.routes['/taps/llms-full.txt'] = '<html><body>Taps</body></html>';
    await tab.field('Source').selectOption(taps());
    await tab.sees('is an HTML page, not a full text.');
  });

  it('has a badge that follows a check both ways, after a reload too', async () => {
    await tab.go('docs');
    delete site.routes['/taps/llms.txt'];
    await tab.press(`Check ${taps()}`);
    await tab.sees('unavailable', row(taps()));
    await tab.page.reload();
    await tab.sees('answered with HTTP 404', row(taps()));
    await tab.sees('just now', row(taps()));

    site.routes['/taps/llms.txt'] = TAPS;
    await tab.press(`Check ${taps()}`);
    await tab.sees(/^available$/, row(taps()));
    await tab.page.reload();
    await tab.sees(/^available$/, row(taps()));
  });

  it('lists and checks the other sources while one is silent', async () => {
    const held: ServerResponse[] = [];
    site.routes['/taps/llms.txt'] = (_request, response) => void held.push(response);
    delete site.routes['/llms.txt'];
    await tab.press('Check all');
    await tab.sees('unavailable', row(site.name));
    await tab.page.reload();
    await tab.sees('Checking', row(taps()));

    Object.assign(site.routes, { '/llms.txt': KETTLES, '/taps/llms.txt': TAPS });
    held.forEach((response) => response.writeHead(503).end());
    await tab.sees('HTTP 503', row(taps()));
  });

  it('searches all sources once the selected one is removed', async () => {
    await tab.field('Source').selectOption(taps());
    await tab.field('Search the documentation').fill('limescale');
    await tab.press('Search');
    await hit('Aerators').waitFor();
    await tab.press(`Remove ${taps()}`);
    await tab.answer('Remove');
    await hit('Descaling').waitFor();
    expect(await hit('Aerators').count()).toBe(0);
    expect(await tab.field('Source').inputValue()).toBe('');
  });
});

describe('the Connect page', () => {
  it('gives stdio settings that start a server with the same tools and limits', async () => {
    await tab.follow('Connect');
    const panel = tab.page.getByRole('region', { name: 'Over stdio' });
    const text = await panel.locator('pre').last().innerText();
    expect(await tab.page.content()).not.toContain(SECRET);
    await tab.sees('MCP_BOX_ENCRYPTION_KEY', panel.getByRole('status'));
    // The home's .env has this one, and a later change there must count.
    expect(text).not.toContain('HOSTOPS_MCP_LLMS_TIMEOUT');

    const { command, args, env } = JSON.parse(text).mcpServers['mcp-box'];
    expect(env.MCP_BOX_ENCRYPTION_KEY).toBe('<its value>');
    const filled = { ...env, MCP_BOX_ENCRYPTION_KEY: SECRET };
    const stdio = new Client({ name: 'test', version: '1' });
    await stdio.connect(new StdioClientTransport({ command, args, env: filled, stderr: 'ignore' }));
    try {
      const http = await box.connect('http-session', { key: box.adminKey });
      expect(await toolNames(stdio)).toEqual(await toolNames(http));
      expect(await toolNames(stdio)).not.toContain('run');
      const request = { name: 'llms_fetch', arguments: { url: `${site.url}/descaling.md` } };
      const page = textOf(await stdio.callTool(request));
      expect(page).toBe(textOf(await http.callTool(request)));
      expect(page).toMatch(/characters 0 to 2\d{3} of/);
    } finally {
      await stdio.close();
    }
  });
});
