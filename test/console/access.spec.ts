import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { patternsIn, patternsText } from '../../src/console/web/access/rights-draft';
import { type Box, startBox, tempDirectory } from '../support/box';
import { eventually } from '../support/eventually';
import { launchChromium, Tab } from './browser';

let box: Box;
let browser: Browser;
let tab: Tab;

const tools = (...names: string[]) =>
  names.map((name) => `@mcp.tool\ndef ${name}() -> str:\n    return "ok"\n`).join('\n');
const keys = async () => (await box.must('GET', '/keys')).items;
const keyNamed = async (name: string) => (await keys()).find((key) => key.name === name);
const sessions = async () => (await keys()).filter(({ opened_by }) => opened_by);
const seenBy = async (key: string) =>
  (await box.must('GET', '/catalogue', undefined, { key })).items.map(({ name }) => name);
const statusWith = async (key: string) =>
  (await box.api('GET', '/about', undefined, { key })).status;
const row = (text: string) => tab.page.getByRole('row').filter({ hasText: text }).first();
const previews = (text: string | RegExp) =>
  tab.sees(text, tab.page.locator('.rights-preview[aria-busy=false]'));
const tick = (name: string) =>
  tab.page.getByRole('checkbox', { name: new RegExp(`^${name} `) }).check();
const linkBy = async (key: string) =>
  tab.url + (await box.must('POST', '/console-links', undefined, { key })).path.slice(1);

async function copySecret() {
  const secret = (await tab.page.getByText(/^box_\S{43}$/).textContent())!;
  await tab.answer('Done');
  return secret;
}

// The tests are one visit, in order.
beforeAll(async () => {
  const home = tempDirectory();
  mkdirSync(join(home, '.ssh'));
  appendFileSync(join(home, '.ssh', 'config'), 'Host web-1\n  HostName 127.0.0.1\n');
  const env = { HOSTOPS_MCP_SSH_CONFIG_FILE: join(home, '.ssh', 'config') };
  [box, browser] = await Promise.all([startBox({ home, env }), launchChromium()]);
  await box.mustAdd('reports', tools('report_disk', 'report_load'));
  await box.must('PUT', '/tools/scratch', tools('greet'), { key: null });
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.signIn(box);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
});

it('reads back any patterns that it writes into a field', () => {
  const patterns = ['a', 'geo://1,2', ' lead', 'trail ', '"quoted"', 'two\nlines', 'a b', 'c\\'];
  expect(patternsIn(patternsText(patterns))).toEqual(patterns);
  expect(patternsIn(' a,, b* \n!c,')).toEqual(['a', 'b*', '!c']);
});

it('previews what a new key will see, and why not more', async () => {
  await tab.go('access');
  await tab.press('New key');
  await tab.field('Name').fill('agent ');
  await tab.field('Tools').fill('greet, reprot_*, reports, run, !nothing');
  await previews('It will see no tools.');
  await previews('“reprot_*” matches nothing');
  await previews('“!nothing” matches nothing');
  await previews(/“reports” matches nothing. It is an upload’s name.*report_disk, report_load/);
  await previews('greet is hidden: added with no key');
  await previews('run is hidden without the scope hosts:run.');

  await tab.press('Allow author');
  await previews('It will see 1 tool.');
  await tab.press('Add scope');
  await tab.field('Tools').fill('greet, report_d*, run');
  await tab.field('SSH hosts').fill('wbe-*');
  await previews('“wbe-*” matches no SSH host.');
  await tab.field('SSH hosts').fill('web-*');
  await tab.field('Rate limit').fill('600');
  await previews('It will see 3 tools. It may make 600 calls a minute.');
  const preview = tab.page.getByRole('region', { name: 'Preview' });
  expect(await preview.locator('.notice').count()).toBe(0);
  const previewed = await preview.locator('li code').allTextContents();
  await tab.press('Issue key');
  expect((await seenBy(await copySecret())).sort()).toEqual(previewed);

  await tab.page.setViewportSize({ width: 390, height: 844 });
  for (const text of ['hosts:run', 'web-*', 'anonymous (no key)', '600 calls a minute'])
    await tab.sees(text, row('agent'));
  await tab.page.setViewportSize({ width: 1280, height: 800 });
});

it('adds a role, gives it to a key, and removes it only when no key has it', async () => {
  await tab.follow('Roles');
  await tab.press('New role');
  await tab.field('Name').fill('reader');
  await tab.field('Tools').fill('report_*');
  await previews('It will see 2 tools.');
  await tab.press('Save role');
  await tab.sees('Nobody', row('reader'));

  await tab.press('New role');
  await tab.field('Name').fill('reader');
  await tab.field('Tools').fill('*');
  await tab.press('Save role');
  await tab.sees('There is a role named "reader" already.');
  await tab.answer('Cancel');

  await tab.follow('Keys');
  await tab.press('New key');
  await tab.field('Name').fill('nightly');
  await tick('reader');
  await previews('role reader');
  await tab.press('Issue key');
  const secret = await copySecret();
  expect(await seenBy(secret)).toEqual(['report_disk', 'report_load']);

  await tab.follow('Roles');
  await tab.sees('nightly', row('reader'));
  await tab.press('Remove reader');
  await tab.sees(/cannot be removed while keys have it: nightly/, tab.page.locator('tbody'));
  await tab.press('Edit reader');
  await tab.field('Tools').fill('report_load');
  await box.must('PUT', '/roles/reader', { tools: ['report_*'], rate_limit: 500 });
  await tab.press('Save role');
  await tab.sees('Rate limit: none → 500');
  await tab.press('Merge');
  await tab.press('Save role');
  await tab.sees('500 calls a minute', row('report_load'));
  expect(await seenBy(secret)).toEqual(['report_load']);

  await box.must('DELETE', `/keys/${(await keyNamed('nightly')).id}`);
  await tab.page.reload();
  await tab.press('Remove reader');
  await tab.answer('Remove');
  await tab.sees('No roles yet');
});

it("edits a key, and drops neither what it did not touch nor someone else's change", async () => {
  const { key, last_used_at, etag, ...issued } = await box.must('POST', '/keys', {
    name: 'maps',
    tools: ['geo://1,2', 'greet'],
    authors: ['key_*'],
    expires_at: '2090-01-31T12:34:56Z',
  });
  await tab.follow('Keys');
  await tab.press('Edit maps');
  await tab.field('Name').fill('atlas');
  await tab.field('Tools').fill(`${await tab.field('Tools').inputValue()}, run`);
  await box.must('PATCH', `/keys/${issued.id}`, { hosts: ['web-1'] });
  await tab.press('Save key');
  await tab.sees('SSH hosts: * → web-1');
  expect(await keyNamed('atlas')).toBeUndefined();
  await tab.press('Merge');
  await tab.press('Save key');
  await tab.sees('Saved atlas.');
  expect(await keyNamed('atlas')).toMatchObject({
    ...issued,
    name: 'atlas',
    tools: ['geo://1,2', 'greet', 'run'],
    hosts: ['web-1'],
  });
});

it('shows a failed Revoke and a failed Delete under their rows', async () => {
  const failure = (name: string) => row(name).locator('+ tr').getByRole('alert');
  await tab.page.route('**/api/v1/keys/*', (route) => route.abort(), { times: 1 });
  await tab.press('Revoke atlas');
  await tab.answer('Revoke');
  await tab.sees('The server does not answer.', failure('atlas'));

  await box.setSecret('TOKEN', 'a long value');
  await box.setPolicy('reports', { secrets: ['TOKEN'] });
  await tab.follow('Secrets');
  await tab.press('Delete TOKEN');
  await tab.answer('Delete');
  await tab.sees('is in the policy of "reports"', failure('TOKEN'));
});

it('ends the first session when a link opens a second, and the second on signing out', async () => {
  const [first] = await sessions();
  await tab.page.goto(await linkBy(box.adminKey));
  await eventually(async () =>
    expect((await sessions()).map(({ id }) => id === first.id)).toEqual([false]),
  );
  // A session that the present one opens cannot do without it.
  const stored = () => tab.page.evaluate<string>('sessionStorage["mcp-box:key:/"]');
  const second = await stored();
  await tab.page.goto(await linkBy(second));
  await eventually(async () => expect(await stored()).not.toBe(second));
  await tab.page.reload();
  await tab.sees('TOKEN');
  await tab.press('Sign out');
  await tab.sees('Sign in to MCP Box');
  expect(await sessions()).toEqual([]);
});

it('rotates a key with an overlap, and the key that signed in without a lock-out', async () => {
  const ada = await box.must('POST', '/keys', { name: 'ada', scopes: ['admin'] });
  await tab.field('Key').fill(ada.key);
  await tab.press('Sign in');
  await tab.follow('Keys');
  await tab.press('Rotate ada');
  await tab.press('Rotate key');
  await tab.sees('The old secret works until');
  const second = await copySecret();
  await tab.sees('Old secret stops in', row(ada.id));
  expect([await statusWith(ada.key), await statusWith(second)]).toEqual([200, 200]);

  await tab.press('Rotate ada');
  await tab.field('The old secret stops').selectOption('At once');
  await tab.press('Rotate key');
  const third = await copySecret();
  expect(await Promise.all([ada.key, second, third].map(statusWith))).toEqual([401, 401, 200]);
  await tab.page.reload();
  await tab.sees('This session');
});

it("shows nothing of one caller's page to the next, however slow the server is", async () => {
  const bob = await box.must('POST', '/keys', { name: 'bob', scopes: ['approve'] });
  await box.must('DELETE', `/keys/${(await keyNamed('ada')).id}`);
  await tab.page.evaluate('dispatchEvent(new Event("focus"))');
  await tab.field('Key').fill(bob.key);
  expect(await tab.page.locator('body').textContent()).toContain('atlas');
  let answer!: () => void;
  const held = new Promise<void>((resolve) => (answer = resolve));
  await tab.page.route('**/api/v1/about', (route) => held.then(() => route.continue()));
  await tab.press('Sign in');
  await tab.field('Key').waitFor({ state: 'detached' });
  expect(await tab.page.locator('body').textContent()).not.toContain('atlas');
  answer();
  await tab.page.getByRole('heading', { name: 'Approvals' }).waitFor();
  const [session] = await sessions();
  expect((await box.must('GET', `/keys/${session.id}/rights`)).tools).toEqual([]);
});
