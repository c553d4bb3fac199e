import { rmSync } from 'node:fs';
import type { Browser } from 'playwright-core';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { launchChromium, Tab } from './browser';

const tool = (name: string, value: string) =>
  `import os\n@mcp.tool\ndef ${name}() -> str:\n    return ${value}\n`;
const HAS = `f"{'TOKEN' in os.environ} {os.listdir('/data')}"`;

let box: Box;
let browser: Browser;
let tab: Tab;

const dialog = () => tab.page.getByRole('dialog');
const save = (name: string, value: string, key?: string) =>
  box.must('PUT', `/tools/${name}`, tool(name, value), { key });
const policyOf = (name: string) => box.must('GET', `/tools/${name}/policy`);
const answerOf = async (name: string) => textOf(await box.must('POST', `/call/${name}`, {}));
const refocus = () => tab.page.evaluate('dispatchEvent(new Event("focus"))');

/** Makes an upload that has a secret and a file in /data, and removes it in the console. */
async function removeWithSecret(name: string, purge = false) {
  await save(name, 'str(open("/data/old", "w").write("x"))');
  await box.setPolicy(name, { secrets: ['TOKEN'] });
  await answerOf(name);
  await tab.go('tools', name);
  await tab.press('Remove');
  if (purge) await dialog().getByRole('checkbox').check();
  await tab.answer('Remove');
  await tab.sees(`Removed ${name}.`);
}

async function previewAs(name: string) {
  await tab.go('add');
  await tab.write(tool(name, HAS));
  await tab.press('Preview');
}

async function publish(name: string) {
  await tab.answer('Publish');
  await tab.sees(`Published ${name}`);
}

beforeAll(async () => {
  [box, browser] = await Promise.all([startBox(), launchChromium()]);
  await box.setSecret('TOKEN', 'a long value');
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.signIn(box);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
});

it('shows under Versions what another tab has saved, and names who owns and saved it', async () => {
  const { key } = await box.must('POST', '/keys', {
    name: 'laptop',
    scopes: ['author'],
    tools: ['*'],
  });
  await save('report', '"first"', key);
  await tab.go('tools', 'report');
  await tab.sees('Owned by laptop');

  const other = await Tab.open(browser, tab.url);
  await other.signIn(box);
  await other.go('tools', 'report');
  await other.write(' ');
  await other.press('Save');
  await other.sees(/^The file is empty\.$/);
  await other.write(tool('report', '"second"'));
  await other.press('Save');
  await other.sees('Saved as version 2.');
  await other.page.close();

  await tab.follow('Versions');
  await tab.sees('"first"', tab.page.locator('.removed'));
  await tab.sees('"second"', tab.page.locator('.added'));
  await tab.sees('by laptop');
});

it('keeps a draft through every reload, and gives no secret to code that it never showed', async () => {
  await tab.follow('Code');
  await tab.write(tool('report', '"my draft"'));
  await save('report', '"unseen"');
  await tab.press('Disable');
  await tab.answer('Disable');
  await tab.press('Enable');
  await tab.sees('Someone has saved version 3');
  expect(await tab.field('Python code').textContent()).toContain('my draft');

  await tab.follow('Policy');
  await tab.field('TOKEN').check();
  await refocus();
  await tab.press('Save policy');
  await tab.sees('Not saved: the code has changed');
  expect(await policyOf('report')).toMatchObject({ secrets: [] });

  await tab.sees('"unseen"', tab.page.locator('.added'));
  await tab.press('Accept version 3');
  await tab.press('Save policy');
  await tab.sees('Policy saved.');
  expect(await policyOf('report')).toMatchObject({ secrets: ['TOKEN'] });
});

it('offers to add an upload again that was removed during the editing', async () => {
  await tab.follow('Code');
  // Any earlier, and a reload might find that out before the save does.
  await tab.page.route('**/api/v1/tools/report', async (route) => {
    if (route.request().method() === 'PUT') await box.must('DELETE', '/tools/report');
    await route.continue();
  });
  await tab.press('Save');
  await tab.answer('Add it again');
  await tab.answer('Continue the old one');
  await tab.answer('Publish');
  await tab.sees('Saved as version 4.');
  await tab.page.unrouteAll({ behavior: 'wait' });
  expect(await answerOf('report')).toBe('my draft');
});

it('keeps every field of a policy, and edits them', async () => {
  const source = tempDirectory();
  const policy = {
    ...{ network: ['db.lan:5432'], secrets: ['TOKEN', 'API_KEY=TOKEN'], env: { A: ' b\n' } },
    ...{ timeout: 7200, background: 'task', memory: '256MiB', workers: 2, disk: 1048576 },
    isolation: 'fresh',
    grants: [{ tools: ['run', 'read_*'], hosts: ['web-*'], authors: ['admin'] }],
    mounts: [
      { source, target: '/mnt/in' },
      { source, target: '/mnt/out', writable: true },
    ],
  };
  expect(await box.setPolicy('report', policy)).toEqual(policy);
  await tab.go('tools');
  await tab.go('tools', 'report', 'policy');
  await tab.field('variable of renamed secret 1').fill('OTHER_KEY ');
  await tab.field('Long calls').selectOption('true');
  await tab.press('Save policy');
  await tab.page.getByText('Unsaved').waitFor({ state: 'hidden' });
  const changed = { secrets: ['TOKEN', 'OTHER_KEY=TOKEN'], background: true };
  expect(await policyOf('report')).toEqual({ ...policy, ...changed });
  rmSync(source, { recursive: true });
});

it.each([
  ['Start fresh', 'anew', 'False []'],
  ['Continue the old one', 'again', "True ['old']"],
])(
  "asks before new code gets a removed upload's secret and /data: %s",
  async (choice, name, has) => {
    await removeWithSecret(name);
    await previewAs(name);
    await tab.sees('TOKEN', dialog());
    await tab.answer(choice);
    await publish(name);
    expect(await answerOf(name)).toBe(has);
  },
);

it('purges on request, and has then nothing to ask', async () => {
  await removeWithSecret('purged', true);
  await previewAs('purged');
  await publish('purged');
  expect(await answerOf('purged')).toBe('False []');
});

it("empties an upload's /data on request", async () => {
  await save('emptied', 'str(open("/data/old", "w").write("x"))');
  await answerOf('emptied');
  await tab.go('tools', 'emptied');
  await tab.press('Empty /data');
  await tab.answer('Empty');
  await tab.sees('Emptied the /data of emptied.');
  await save('emptied', HAS);
  expect(await answerOf('emptied')).toBe('False []');
});

it('asks before it replaces an upload that has the name', async () => {
  await tab.go('add');
  await tab.field('Name').fill('again');
  await tab.press('Preview');
  await tab.sees('would replace version 2', dialog());
  await tab.answer('Preview the replacement');
  await tab.sees(/removed\s*again/, dialog());
  await tab.answer('Cancel');
});

it('puts the best of 500 tools first, and keeps the search on Back and reload', async () => {
  const many = 'for n in range(500):\n    mcp.tool(name=f"tool_{n}")(lambda: "hi")\n';
  await box.mustAdd('many', many);
  await tab.go('tools');
  await tab.field('Search tools').fill('tool_499 ');
  await tab.hasRows(1);
  await tab.follow('All tools');
  const first = tab.page.locator('tbody tr').first();
  await tab.sees(/^1–50 of 50\d$/);
  await first.getByRole('link', { name: 'tool_499' }).click();
  await tab.page.getByRole('heading', { name: 'tool_499' }).waitFor();
  await tab.page.goBack();
  await tab.page.reload();
  await tab.sees('tool_499', first);
  await tab.press('Next');
  await tab.sees(/^51–100 of/);
});

describe('messages are for a person at this page', () => {
  const alert = () => tab.page.getByRole('alert');

  it.each([
    ['tool.py', 'NameError'],
    ['@mcp.tool def f(): return 1', 'SyntaxError'],
  ])('gives no advice on curl for the code %j', async (code, cause) => {
    await tab.go('tools', 'purged');
    await tab.write(code);
    await tab.press('Save');
    await tab.sees(cause, alert());
    expect(await alert().textContent()).not.toContain('curl');
    expect(await tab.page.locator('.cm-mistake').getAttribute('data-mistake')).toContain(cause);
    await tab.press('Discard');
    await tab.answer('Discard');
  });

  it.each(['Timeout', 'Workers'])("says what the policy's %s must be", async (label) => {
    await tab.go('tools', 'purged', 'policy');
    await tab.field(label).fill('soon');
    await tab.press('Save policy');
    await tab.sees(new RegExp(`^${label} must be a (whole )?number[^.]*\\.$`, 'i'), alert());
    expect(await alert().textContent()).not.toContain('constraints');
    await tab.press('Discard');
  });

  it.each([
    ['secret', ['access', 'secrets'], 'Value'],
    ['role', ['access', 'roles'], 'Tools'],
    ['rule', ['approvals', 'rules'], 'Tools'],
  ])('names no route where a %s has a name that no URL can hold', async (noun, page, other) => {
    await tab.go(...page);
    await tab.press(`New ${noun}`);
    await tab.field(other).fill('anything');
    for (const [name, message] of [
      [' ', /^The name is missing\.$/],
      ['..', /^“\.\.” cannot be a name\.$/],
    ] as const) {
      await tab.field('Name').fill(name);
      await tab.press(`Save ${noun}`);
      await tab.sees(message, alert());
    }
    await tab.answer('Cancel');
  });
});

describe('a pasted value may end with a space', () => {
  async function submit(verb: string, fields: Record<string, string>) {
    for (const [label, text] of Object.entries(fields)) await tab.field(label).fill(`${text} `);
    await tab.press(verb);
  }

  it('in a role and a rule', async () => {
    await tab.go('access', 'roles');
    await tab.press('New role');
    await submit('Save role', { Name: 'reader', Tools: 'purged', 'Rate limit': '5' });
    await tab.sees('Saved reader.');
    expect(await box.must('GET', '/roles/reader')).toMatchObject({
      tools: ['purged'],
      rate_limit: 5,
    });

    await tab.go('approvals', 'rules');
    await tab.press('New rule');
    await submit('Save rule', { Name: 'care', Tools: 'run', Hosts: 'db', 'Time to decide': '60' });
    await tab.sees('Saved care.');
    expect((await box.must('GET', '/approval-rules')).items).toMatchObject([
      { name: 'care', tools: ['run'], hosts: ['db'], expires_in: 60 },
    ]);
  });

  it("in a secret's name, and in its value after a warning", async () => {
    await tab.go('access', 'secrets');
    await tab.press('New secret');
    await tab.field('Value').fill('a pasted value ');
    await tab.sees('ends with a space', dialog());
    await tab.press('Remove it');
    expect(await tab.field('Value').inputValue()).toBe('a pasted value');
    await submit('Save secret', { Name: 'PASTED' });
    await tab.sees('Saved PASTED.');
  });

  it('in a policy', async () => {
    await tab.go('tools', 'purged', 'policy');
    await tab.field('Network access').selectOption('list');
    await submit('Save policy', { Hosts: 'db.lan:5432', Timeout: '30', Memory: '256MiB' });
    await tab.sees('Policy saved.');
    expect(await policyOf('purged')).toMatchObject({
      network: ['db.lan:5432'],
      timeout: 30,
      memory: '256MiB',
    });
  });

  it('in the key that signs in', async () => {
    await tab.press('Sign out');
    await submit('Sign in', { Key: box.adminKey });
    await tab.sees('Owned by admin');
  });
});
