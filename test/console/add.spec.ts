import type { Browser } from 'playwright-core';
import { demoPackage } from '../e2e/pypi-fixture';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { type GitServer, startGitServer } from '../support/git-server';
import { type PackageIndex, startPackageIndex } from '../support/package-index';
import { archiveOf } from '../support/projects';
import { type Remote, startRemote } from '../support/remote-server';
import { launchChromium, Tab } from './browser';

const PACKAGE = 'box_test_console';
const NEEDS_KEY = 'import os; os.environ["DEMO_KEY"]';
const tool = (name: string) =>
  `from mcp_box import mcp\n@mcp.tool\ndef ${name}() -> str:\n    return "${name}"\n`;

let box: Box;
let browser: Browser;
let tab: Tab;
let index: PackageIndex;
let git: GitServer;
let remote: Remote;

const dialog = () => tab.page.getByRole('dialog');
const alert = () => tab.page.getByRole('alert');
const isStored = async (name: string) => (await box.api('GET', `/tools/${name}`)).status === 200;
const secrets = async () => (await box.must('GET', '/secrets')).items.map(({ name }) => name);
const choose = (label: string, name: string, buffer: Buffer) =>
  tab.field(label).setInputFiles({ name, mimeType: 'application/octet-stream', buffer });

async function addRow(noun: string, name: string, value: string) {
  await tab.press(`Add ${noun}`);
  // The new row has the focus.
  await tab.page.keyboard.insertText(name);
  await tab.field(`value of ${noun} 1`).fill(value);
}

async function publish(name: string) {
  await tab.answer('Publish');
  await tab.page.getByRole('heading', { name, exact: true }).waitFor();
}

beforeAll(async () => {
  [index, git, remote, browser] = await Promise.all([
    startPackageIndex(),
    startGitServer(),
    startRemote(),
    launchChromium(),
  ]);
  index.publish(demoPackage('1.0', PACKAGE, NEEDS_KEY));
  box = await startBox({ env: { UV_INDEX: index.url, MCP_BOX_EGRESS_ALLOW: git.host } });
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.signIn(box);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
  await Promise.all([index.stop(), git.stop(), remote.stop()]);
});

it("refuses an empty file and a name such as “.” in the page's own words", async () => {
  await tab.follow('Add');
  await choose('Choose a file', 'empty.py', Buffer.alloc(0));
  await tab.sees('empty.py');
  await tab.press('Preview');
  expect(await alert().textContent()).toBe('The file is empty.');
  await tab.field('Name').fill('.');
  await tab.press('Preview');
  await tab.sees('An upload cannot be named "."', alert());
});

it('shows a dropped file before it stores it, and a clash that a prefix ends', async () => {
  await box.mustAdd('first', tool('hello'));
  const dataTransfer = await tab.page.evaluateHandle(
    `(() => { const data = new DataTransfer();
      data.items.add(new File([${JSON.stringify(tool('hello'))}], 'dropped.py')); return data; })()`,
  );
  await tab.field('Python code').dispatchEvent('drop', { dataTransfer });
  await tab.sees('dropped.py');
  await tab.field('Name').fill('second ');
  await tab.press('Preview');
  await tab.sees(/taken by the upload "first".*such as "second_"/, dialog());
  expect(await dialog().getByRole('button', { name: 'Publish' }).isDisabled()).toBe(true);
  await tab.answer('Cancel');

  await tab.field('Prefix').fill('second_ ');
  await tab.press('Preview');
  await tab.sees('second_hello', dialog());
  expect(await isStored('second')).toBe(false);
  await publish('second');
  expect(textOf(await box.must('POST', '/call/second_hello', {}))).toBe('hello');
});

it("asks for an archive's entry, and then shows its files", async () => {
  const members = ['one', 'two'].map((name) => ({ name: `${name}.py`, text: tool(name) }));
  await tab.go('add', 'project');
  await choose('Choose an archive', 'shop.zip', archiveOf('zip', members));
  await tab.press('Preview');
  await tab.sees('Choose one as the entry: one.py, two.py.', alert());
  await tab.field('Entry').fill('two.py');
  await tab.press('Preview');
  await publish('shop');
  await tab.page.getByRole('region', { name: 'Files' }).getByText('one.py').click();
  await tab.sees('def one()');
});

it('publishes the commit that it showed, and upgrades to the next with a diff', async () => {
  git.commit('repo', { 'server.py': tool('shown') });
  await tab.go('add', 'project');
  await tab.field('Git URL').fill(`http://${git.host}/repo `);
  await tab.press('Preview');
  await tab.sees('shown', dialog());
  git.commit('repo', { 'server.py': tool('later') });
  await publish('repo');
  expect(textOf(await box.must('POST', '/call/shown', {}))).toBe('shown');

  await tab.press('Upgrade');
  await tab.sees(/added\s*later/, dialog());
  await tab.sees(/removed\s*shown/, dialog());
  await dialog().getByText('server.py').click();
  await tab.sees('def later()', dialog().locator('.added'));
  await tab.answer('Cancel');
  expect((await box.must('GET', '/tools/repo')).version).toBe(1);
});

it('adds a package that needs a secret to start, upgrades it, and rolls it back', async () => {
  await tab.go('add', 'package');
  await tab.field('Package').fill(`pypi:${PACKAGE}`);
  await tab.field('Name').fill('demo');
  await tab.field('Arguments').fill('two words\n--flag');
  await tab.press('Preview');
  await tab.sees("KeyError: 'DEMO_KEY'", alert());
  await addRow('secret', 'DEMO_KEY', 'the demo key');
  await tab.press('Preview');
  for (const text of ['8 tools', '1 prompt', 'demo://note']) await tab.sees(text, dialog());
  expect(await secrets()).toEqual([]);
  await publish('demo');
  await tab.sees('box-test-console==1.0');
  const about = async () => JSON.parse(textOf(await box.must('POST', '/call/about', {})));
  expect(await about()).toMatchObject({ version: '1.0', args: ['two words', '--flag'] });

  index.publish(demoPackage('2.0', PACKAGE, NEEDS_KEY));
  await tab.press('Upgrade');
  await tab.sees('1.0 → 2.0', dialog());
  await tab.answer('Upgrade');
  await tab.sees('box-test-console==2.0');
  await tab.follow('Versions');
  await tab.sees('1.0 → 2.0');
  await tab.press('Roll back to 1');
  await tab.sees('its locked packages and its arguments', dialog());
  await tab.answer('Roll back');
  await tab.sees('restores 1');
  expect(await about()).toMatchObject({ version: '1.0' });
  await box.must('DELETE', '/tools/demo');
});

it('names the stage that a slow server is in, and stores nothing after Cancel', async () => {
  await tab.go('add', 'remote');
  await tab.field('URL').fill(remote.url);
  await tab.field('Name').fill('vendor');
  await addRow('header', 'Authorization', 'Bearer vendor-token-1 ');
  await tab.press('Preview');
  await tab.sees(`set its policy's network to ${remote.host}`, alert());
  await tab.page.getByText('Policy: private hosts').click();
  await tab.field('Network access').selectOption('list');
  await tab.field('Hosts').fill(remote.host);

  let release!: (handled: boolean) => void;
  const held = new Promise((resolve) => (release = resolve));
  remote.intercept = () => held;
  await tab.press('Preview');
  await tab.sees('Connecting to the server', dialog());
  await tab.answer('Cancel');
  release(false);
  await eventually(async () => expect(await tab.page.locator('[aria-busy=true]').count()).toBe(0));
  expect([await dialog().count(), await alert().count()]).toEqual([0, 0]);
  expect([await isStored('vendor'), await secrets()]).toEqual([false, ['DEMO_KEY']]);
});

it("keeps a remote server's header as a secret, reports its drift, and accepts that", async () => {
  await tab.press('Preview');
  await tab.sees('Stores as secrets: VENDOR_AUTHORIZATION', dialog());
  await publish('vendor');
  await box.must('POST', '/call/echo', { text: 'hi' });
  expect(remote.calls().at(-1)!.headers.authorization).toBe('Bearer vendor-token-1');

  remote.tools[0]!.description = 'Now it says more';
  await tab.sees('has changed the tool "echo" (description)');
  await tab.press('Upgrade');
  await dialog().getByText('echo').click();
  await tab.sees('Now it says more', dialog().locator('.added'));
  await tab.answer('Upgrade');
  await tab.sees('Saved as version 2.');
  expect((await box.must('GET', '/catalogue/echo')).description).toBe('Now it says more');
});

it('adds the servers of a pasted mcp.json, and says why it cannot take the others', async () => {
  await box.must('DELETE', '/tools/vendor');
  const env = { DEMO_KEY: '${input:demo-key}', DEBUG: '1' };
  const servers = {
    demo: { command: 'uvx', args: [PACKAGE], env },
    github: { command: 'docker', args: ['run', 'github'] },
  };
  await tab.go('add', 'settings');
  await tab.field('mcp.json').fill('{"servers": ');
  await tab.sees('This is not valid JSON', alert());
  await tab.field('mcp.json').fill(`// Mine\n${JSON.stringify({ servers })}`);
  await tab.sees('MCP Box starts no containers', tab.page.getByRole('region', { name: 'github' }));
  await tab.field('DEMO_KEY').fill('another demo key');
  await tab.press('Preview demo');
  await tab.sees('demo was removed recently');
  await tab.answer('Start fresh');
  await tab.answer('Publish');
  await tab.sees('Open demo');
  expect(await box.must('GET', '/tools/demo/policy')).toMatchObject({
    secrets: ['DEMO_KEY=DEMO_DEMO_KEY'],
    env: { DEBUG: '1' },
  });
});
