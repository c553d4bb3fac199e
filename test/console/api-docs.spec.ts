import type { Browser } from 'playwright-core';
import { type Box, startBox } from '../support/box';
import { launchChromium, Tab } from './browser';

let browser: Browser;
let box: Box;
beforeAll(async () => (browser = await launchChromium()));
afterAll(() => browser.close());
afterEach(() => box.stop());

async function open(path: string) {
  const tab = await Tab.open(browser, `http://127.0.0.1:${box.adminPort}/`);
  await tab.page.goto(tab.url + path);
  return tab;
}

async function tryAbout(tab: Tab) {
  await tab.page.locator('[data-path="/api/v1/about"]').click();
  await tab.press('Try it out');
  await tab.press('Execute');
  return tab.page.locator('.live-responses-table').innerText();
}

it('has a summary of each route', async () => {
  box = await startBox();
  const { paths } = (await (await box.admin('/openapi.json')).json()) as any;
  const operations = Object.values<object>(paths).flatMap((methods) => Object.values(methods));

  expect(operations.length).toBeGreaterThan(40);
  expect(operations.filter(({ summary }) => !summary)).toEqual([]);
});

it("describes each path's parameters, with patterns that other languages can read", async () => {
  box = await startBox();
  const text = await (await box.admin('/openapi.json')).text();

  for (const [path, methods] of Object.entries<object>(JSON.parse(text).paths)) {
    for (const { parameters } of Object.values(methods)) {
      const names = parameters.flatMap((each: any) => (each.in === 'path' ? each.name : []));
      expect([path, names.sort()]).toEqual([path, (path.match(/(?<={)\w+/g) ?? []).sort()]);
    }
  }
  const patterns = text.match(/"pattern":"[^"]*"/g)!;
  expect(patterns.filter((pattern) => /\\[pP0]/.test(pattern))).toEqual([]);
});

it('shows the API at once where no key is needed', async () => {
  box = await startBox();
  const tab = await open('api/docs/');

  expect(await tryAbout(tab)).toContain('"id": "anonymous"');
  expect(tab.faults).toEqual([]);
});

it('shows the API only for a key where one is needed, and sends requests with it', async () => {
  box = await startBox({ env: { MCP_BOX_AUTH: 'required' } });
  const tab = await open('api/docs');
  const enter = async (key: string) => {
    await tab.page.getByLabel('Key').fill(key);
    await tab.press('Show the API');
  };

  await tab.page.getByText('A key is needed').waitFor();
  await enter('wrong');
  await tab.page.getByText('The key is not valid').waitFor();
  expect(await tab.page.content()).not.toContain('/api/v1');

  await enter(box.adminKey);
  expect(await tryAbout(tab)).toContain('"id": "admin"');
  expect(tab.faults).toEqual([]);

  const foreign = await box.admin('/api/docs', { headers: { Origin: 'https://foreign.example' } });
  expect(foreign.status).toBe(403);
});
