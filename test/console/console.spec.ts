import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { startDocsSite } from '../support/docs-site';
import { eventually } from '../support/eventually';
import { launchChromium, Tab } from './browser';

const MARKUP = '<img src=x onerror=alert(1)><b>bold</b>';
const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const answering = (name: string, value: string) =>
  `@mcp.tool()\ndef ${name}() -> str:\n    return ${value}\n`;

let site: Awaited<ReturnType<typeof startDocsSite>>;
let box: Box;
let browser: Browser;
let tab: Tab;

const codeOf = async (name: string) => (await box.must('GET', `/tools/${name}`)).code;
const sessions = async () =>
  (await box.must('GET', '/keys')).items.filter(({ name }) => name === 'console');

// The tests are one visit, in order: each goes on from the page that the last one left.
beforeAll(async () => {
  const home = tempDirectory();
  site = await startDocsSite(home, {
    '/llms.txt':
      '# Kettles\n\n## Guides\n\n- [Descaling](/descaling.md): Remove limescale\n- [Filling](/filling.md): Add water\n',
    '/descaling.md': '# Descaling\n\nUse citric acid.\n',
  });
  const { MCP_BOX_CACHE_DIR, no_proxy, ...trust } = site.env;
  const env = { ...trust, MCP_BOX_TOOLSETS: 'tools,llms', MCP_BOX_AUTH: 'required' };
  box = await startBox({ home, env });
  browser = await launchChromium();
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
  site.stop();
});

it('signs in with the link that the start prints, which then works no more', async () => {
  const [link, token] = /http:\S+#link=(\S+)/.exec(box.output())!;
  await tab.page.goto(link);
  await tab.sees('Write your first tool');

  expect(tab.page.url()).not.toContain(token);
  expect(await tab.page.context().cookies()).toEqual([]);
  expect(readFileSync(join(box.home, 'logs', 'mcpbox.log'), 'utf8')).not.toContain(token);
  const again = await box.api('POST', '/console-sessions', { token }, { key: null });
  expect(again).toMatchObject({
    status: 403,
    body: { error: expect.stringContaining('has been used') },
  });
});

it('goes from an example to a tool that answers the form and an MCP client', async () => {
  await tab.follow('Say hello');
  await tab.press('Preview');
  await tab.answer('Publish');
  await tab.field('name').fill('Ada');
  await tab.field('language').selectOption({ label: 'fr' });
  await tab.field('name').press('Enter');
  await tab.sees('Bonjour, Ada!', tab.result);
  await tab.sees('Greeting Ada in fr', tab.result);
  await tab.sees(/^in [\d.]+ m?s$/, tab.result);

  const { key } = await box.must('POST', '/keys', { name: 'agent', tools: ['greet'] });
  const client = await box.connect('http-session', { key });
  expect(textOf(await client.callTool({ name: 'greet', arguments: { name: 'Bo' } }))).toBe(
    'Hello, Bo!',
  );
});

it('shows an error at its line, keeps unsaved code, and saves the mended file', async () => {
  await tab.write('import os\n\nmissing_name\n');
  await tab.page.keyboard.press('ControlOrMeta+s');
  const marked = tab.page.locator('.cm-mistake');
  expect(await marked.textContent()).toBe('missing_name');
  expect(await marked.getAttribute('data-mistake')).toContain('NameError');

  await tab.follow('Activity');
  await tab.sees('Discard your changes?');
  await tab.answer('Cancel');
  expect(await tab.field('Python code').textContent()).toContain('missing_name');

  await tab.write(answering('greet', '"second"'));
  await tab.press('Save');
  await tab.sees('Saved as version 2.');
  expect(await marked.count()).toBe(0);
});

it("asks before it saves over someone else's version", async () => {
  await box.must('PUT', '/tools/greet', answering('greet', '"theirs"'));
  await tab.write(answering('greet', '"mine"'));
  await tab.press('Save');
  await tab.sees('Version 3 was saved after you began');
  expect(await codeOf('greet')).toContain('theirs');
  await tab.answer('Replace it');
  await tab.sees('Saved as version 4.');
  expect(await codeOf('greet')).toContain('mine');
});

it('compares versions, and rolls back', async () => {
  await tab.follow('Versions');
  await tab.sees('"theirs"', tab.page.locator('.removed'));
  await tab.sees('"mine"', tab.page.locator('.added'));
  await tab.page.getByRole('button', { name: 'Version 1' }).click();
  await tab.press('Roll back to 1');
  await tab.answer('Roll back');
  await tab.sees('restores 1');
  await tab.follow('Code');
  await tab.sees('GREETINGS', tab.field('Python code'));
});

it('stores a secret, and gives it to an upload through its policy', async () => {
  await box.mustAdd('vault', answering('vault', 'str(len(__import__("os").environ["TOKEN"]))'));
  await tab.go('access', 'secrets');
  await tab.press('New secret');
  await tab.field('Name').fill('TOKEN');
  await tab.field('Value').fill('twelve chars\n');
  await tab.press('Save secret');
  await tab.hasRows(1);

  await tab.go('tools', 'vault', 'policy');
  await tab.field('TOKEN').check();
  await tab.field('Network access').selectOption('none');
  await tab.field('Memory').fill('lots');
  await tab.press('Save policy');
  await tab.sees('memory', tab.page.getByRole('alert'));
  await tab.field('Memory').fill('256MiB');
  await tab.press('Save policy');
  await tab.sees('Policy saved.');
  expect(await box.must('GET', '/tools/vault/policy')).toMatchObject({
    secrets: ['TOKEN'],
    network: 'none',
    memory: '256MiB',
    timeout: null,
  });
  await tab.follow('Code');
  await tab.press('Run');
  await tab.sees(/^12$/, tab.result);
});

it("saves a policy over someone else's only when told to, and never for unseen code", async () => {
  const policy = () => box.must('GET', '/tools/vault/policy');
  await tab.follow('Policy');
  await tab.field('Workers').fill('2');
  await box.setPolicy('vault', { timeout: 9 });
  await tab.press('Save policy');
  await tab.sees('This policy has changed meanwhile');
  expect(await policy()).toMatchObject({ timeout: 9, secrets: [] });
  await tab.answer('Replace it');
  await eventually(async () => expect(await policy()).toMatchObject({ secrets: ['TOKEN'] }));

  await box.must('PUT', '/tools/vault', `${await codeOf('vault')}# unseen\n`);
  await tab.field('Network access').selectOption('public');
  await tab.press('Save policy');
  await tab.page.getByRole('alert').waitFor();
  expect(await policy()).toMatchObject({ network: 'none' });
  await tab.field('Network access').selectOption('none');
});

it('refuses a new secret whose name is taken on another page of the list', async () => {
  await Promise.all(Array.from({ length: 50 }, (_, n) => box.setSecret(`A${n}`, 'a long value')));
  await tab.go('access', 'secrets');
  await tab.sees('1–50 of 51');
  await tab.press('New secret');
  await tab.field('Name').fill('TOKEN');
  await tab.field('Value').fill('another');
  await tab.press('Save secret');
  await tab.sees('TOKEN exists.');
  await tab.answer('Cancel');
});

it("issues a key, puts it in a client's settings, and revokes it", async () => {
  await tab.go('access');
  await tab.press('New key');
  await tab.field('Name').fill('laptop');
  await tab.field('Tools').fill('greet');
  await tab.press('Issue key');
  const key = (await tab.page.getByText(/^box_/).textContent())!;
  expect((await box.api('GET', '/catalogue', undefined, { key })).body.total).toBe(1);
  await tab.follow('Connect a client with it');
  await tab.follow('Cursor');
  await tab.sees(`"Authorization": "Bearer ${key}"`);

  await tab.go('access');
  await tab.press('Revoke laptop');
  await tab.answer('Revoke');
  await tab.sees('Revoked laptop.');
  expect((await box.api('GET', '/catalogue', undefined, { key })).status).toBe(401);
});

it('shows calls as they are made, and filters them', async () => {
  await tab.go('activity');
  await tab.hasRows(3);
  await box.must('POST', '/call/greet', { name: 'Live' });
  await box.must('POST', '/call/greet', { language: 'xx' });
  await tab.hasRows(5);
  await tab.field('Outcome').selectOption('error');
  await tab.hasRows(1);
  await tab.sees('100.0% of calls');
  await tab.page.locator('tbody').getByRole('button', { name: 'greet' }).click();
  await tab.sees('"language": "xx"', tab.page.getByRole('dialog'));
  await tab.page.keyboard.press('Escape');
});

it('shows markup as text, and only raster images as images', async () => {
  const name = `a/b?#% ${MARKUP}`;
  await box.mustAdd(
    name,
    `
import base64
from mcp_box import Image

@mcp.tool(description="${MARKUP}")
def markup():
    print("${MARKUP}")
    return ["${MARKUP}", Image(data=base64.b64decode("${PNG}")), Image(data=b"<svg/>", format="svg+xml")]
`,
  );
  const made = tab.page.locator('main b, main img:not(.result-image)');
  await tab.go('tools');
  await tab.sees(name);
  expect(await made.count()).toBe(0);
  await tab.follow(name);
  await tab.press('Run');
  await tab.sees('image/svg+xml', tab.result);
  expect(await tab.result.getByText(MARKUP, { exact: true }).count()).toBe(2);
  await eventually(async () =>
    expect(
      await tab.result
        .locator('img')
        .evaluateAll((all) => all.map((image: any) => image.naturalWidth)),
    ).toEqual([1]),
  );
  expect(await made.count()).toBe(0);

  await tab.follow('Calls');
  await tab.page.locator('tbody').getByRole('button', { name: 'markup' }).click();
  await tab.sees(MARKUP, tab.page.getByRole('dialog'));
  expect(await made.count()).toBe(0);
  await tab.go('tools', name);
  await tab.press('Remove');
  await tab.answer('Remove');
  await tab.hasRows(2);
});

it('searches and pages a large catalogue', async () => {
  await box.mustAdd(
    'many',
    Array.from({ length: 120 }, (_, n) => answering(`item_${1000 + n}`, `"is ${n}"`)).join(''),
  );
  await tab.go('catalogue');
  await tab.press('Next');
  await tab.sees(/^51–100 of 12\d$/);
  await tab.field('Search tools').fill('vault');
  await tab.hasRows(1);

  await tab.go('tools', 'many');
  await tab.field('Find among 120 tools').fill('1119');
  await tab.press('Run');
  await tab.sees('is 119', tab.result);
});

it('sends a chosen file to a tool, and downloads those that it returns', async () => {
  const code = `from mcp_box import File
@mcp.tool
def repeat(data: File, times: int) -> list[File]:
    return [data, File(data=data.read_bytes() * times, name="long.html")]
`;
  await box.must('PUT', '/tools/repeat', code);
  await tab.go('tools', 'repeat');
  const buffer = Buffer.from([0, 255, 1]);
  await tab.field('data').setInputFiles({ name: 'é.bin', mimeType: 'a/b', buffer });
  await tab.field('times').fill('30000');
  await tab.press('Run');
  for (const [name, size] of Object.entries({ 'é.bin': 3, 'long.html': 90_000 })) {
    const [saved] = await Promise.all([
      tab.page.waitForEvent('download'),
      tab.press(`Download ${name}`),
    ]);
    expect(readFileSync(await saved.path()).equals(Buffer.alloc(size, buffer))).toBe(true);
  }
});

it('keeps what is typed during a save', async () => {
  await tab.go('tools', 'repeat');
  const typeMeanwhile = async (route) => {
    await tab.write('# typed meanwhile');
    await route.continue();
  };
  await tab.write(answering('repeat', '"saved"'));
  await tab.page.route('**/api/v1/tools/repeat', typeMeanwhile, { times: 1 });
  await tab.press('Save');
  await tab.sees('Saved as version 2.');
  expect(await tab.field('Python code').textContent()).toBe('# typed meanwhile');
  await tab.press('Discard');
  await tab.answer('Discard');
  await tab.sees('"saved"', tab.field('Python code'));
});

it('adds a documentation source, searches it and reads a page', async () => {
  await tab.go('docs');
  await tab.press('Add source');
  await tab.field('Site').fill(site.name);
  await tab.field('Covers').fill('Kettles');
  await tab.answer('Add source');
  await tab.field('Search the documentation').fill('limescale');
  await tab.press('Search');
  await tab.page.getByRole('button', { name: 'Descaling' }).click();
  await tab.sees('Use citric acid.');
  await tab.answer('Close');
});

it('fits a phone', async () => {
  await tab.page.setViewportSize({ width: 360, height: 700 });
  const pages = {
    tools: 'vault',
    'tools/greet': 'GREETINGS',
    activity: 'item_1119',
    access: 'agent',
    connect: 'Over stdio',
  };
  for (const [path, text] of Object.entries(pages)) {
    await tab.go(...path.split('/'));
    await tab.sees(text);
    expect([path, await tab.page.evaluate('document.documentElement.scrollWidth')]).toEqual([
      path,
      360,
    ]);
  }
});

it('keeps unsaved code when the session ends, takes the admin key, and revokes on signing out', async () => {
  await tab.go('tools', 'greet');
  await tab.write(answering('greet', '"kept"'));
  await box.must('DELETE', `/keys/${(await sessions())[0].id}`);
  await tab.press('Save');
  await tab.field('Key').fill('wrong');
  await tab.press('Sign in');
  await tab.sees('That key is not valid.');
  await tab.field('Key').fill(box.adminKey);
  await tab.press('Sign in');
  await tab.press('Save');
  await tab.sees('Saved as version 6.');
  expect(await codeOf('greet')).toContain('kept');
  expect(await tab.page.evaluate('JSON.stringify([sessionStorage, localStorage])')).not.toContain(
    box.adminKey,
  );

  await tab.press('Sign out');
  await tab.sees('Sign in to MCP Box');
  await eventually(async () => expect(await tab.page.locator('main').count()).toBe(0));
  expect(await sessions()).toEqual([]);
});

it('works under the path that a proxy gives it', async () => {
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const target = {
      host: '127.0.0.1',
      port: box.adminPort,
      method,
      headers,
      path: url!.replace('/box', ''),
    };
    incoming.pipe(
      request(target, (reply) => reply.pipe(outgoing.writeHead(reply.statusCode!, reply.headers))),
    );
  }).unref();
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  tab = await Tab.open(browser, `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/box/`);
  await tab.signIn(box);
  await tab.follow('vault');
  await tab.sees('environ', tab.field('Python code'));
  await tab.page.close();
  proxy.close().closeAllConnections();
});
