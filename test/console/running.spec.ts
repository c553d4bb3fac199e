import type { Browser } from 'playwright-core';
import { onlyPending } from '../support/approvals';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { launchChromium, Tab } from './browser';

const CANCELLED = /^An admin cancelled this call\./;
const sleeper = (name: string) => `import time
from mcp_box import Context, mcp

@mcp.tool
def ${name}(ctx: Context, note: str = "", token: str = "") -> str:
    ctx.report_progress(3, 10, "pages")
    time.sleep(600)
    return "done"
`;

let box: Box;
let replica: Box;
let browser: Browser;
let tab: Tab;
let agent: { id: string; key: string };

const row = (text: string) => tab.page.getByRole('row').filter({ hasText: text }).first();
const startLong = async (tool: string, on: Box) =>
  (await on.must('POST', `/call/${tool}`, {}, { ...agent, headers: { Prefer: 'wait=0' } })).call_id;
const resultOf = async (call_id: string) =>
  textOf(await box.must('POST', '/call/get_call', { call_id }, agent));
const trailOf = async (id: string) =>
  (await box.must('GET', `/audit?target=${id}`)).items.map(
    ({ action, caller }) => `${action} by ${caller === agent.id ? 'agent' : caller}`,
  );

async function cancel(text: string) {
  await row(text)
    .getByRole('button', { name: /^Cancel/ })
    .click();
  await tab.answer('Stop the call');
}

beforeAll(async () => {
  [box, browser] = await Promise.all([startBox(), launchChromium()]);
  [replica] = await Promise.all([
    startBox({ home: box.home, env: box.env }),
    ...['crawl', 'export'].map((name) => box.mustAdd(name, sleeper(name))),
  ]);
  await box.setPolicy('crawl', { workers: 1 });
  await box.setPolicy('export', { background: true });
  agent = await box.must('POST', '/keys', { name: 'night agent', tools: ['*'] });
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.signIn(box);
  await tab.follow('Running');
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await replica?.kill();
  await box?.stop();
});

it('shows running and queued calls with their workers, and cancels them', async () => {
  await tab.sees('No call is under way.');
  const client = await box.connect('http-session', { key: agent.key });
  const first = client.callTool({ name: 'crawl', arguments: { note: 'first', token: 'hunter22' } });
  await tab.sees('3 of 10 pages', row('first'));
  const second = box.must('POST', '/call/crawl', { note: 'second' }, agent);
  await tab.sees('queued', row('second'));
  await tab.sees('running', row('first'));
  await tab.sees('night agent', row('first'));
  await tab.sees('1 call', tab.page.getByRole('region', { name: 'Queue' }));
  expect(await tab.page.locator('main').textContent()).not.toContain('hunter22');
  const workers = tab.page.getByRole('table').last().locator('tbody td');
  expect(await workers.allTextContents()).toEqual([
    ...['crawl', 'night agent', '1', '0', '0', '1'],
    expect.stringMatching(/^[1-9][\d.]* MiB$/),
  ]);

  await cancel('second');
  const { call_id, ...result } = await second;
  expect(textOf(result)).toMatch(CANCELLED);
  await cancel('first');
  expect(textOf(await first)).toMatch(CANCELLED);
  await tab.sees('No call is under way.');
  expect(await trailOf(call_id)).toEqual(['call.cancel by admin']);
  expect((await box.must('GET', `/calls?call_id=${call_id}`)).items).toMatchObject([
    { outcome: 'cancelled', error: expect.stringMatching(CANCELLED) },
  ]);
  expect((await box.api('POST', `/running/${call_id}/cancel`)).status).toBe(404);
});

it('cancels a background call, here or on another replica', async () => {
  for (const [on, note] of [
    [box, /^in the background$/],
    [replica, /^in the background · on another replica$/],
  ] as const) {
    const id = await startLong('export', on);
    await tab.sees(note);
    await tab.sees('3 of 10', row('export'));
    await cancel('export');
    expect(await resultOf(id)).toMatch(CANCELLED);
    await tab.sees('No call is under way.');
    expect((await box.api('POST', `/running/${id}/cancel`)).status).toBe(409);
    expect(await trailOf(id)).toEqual(['call.cancel by admin']);
  }
  await tab.sees(`process ${box.pid})`);
});

it('cancels a call that waits for approval, and records that as done by the admin', async () => {
  await box.must('PUT', '/approval-rules/careful', { tools: ['crawl'] });
  for (const on of [box, replica]) {
    const waiting = on.must('POST', '/call/crawl', {}, agent);
    const { id } = await onlyPending(box);
    await tab.page.locator(`a[href$="${id}"]`, { hasText: 'waiting for approval' }).waitFor();
    await cancel('waiting for approval');
    expect(textOf(await waiting)).toMatch(CANCELLED);
    await eventually(async () =>
      expect((await trailOf(id)).sort()).toEqual([
        'approval.cancel by admin',
        'approval.request by agent',
        'call.cancel by admin',
      ]),
    );
  }
});

it('shows the calls inside a runbook, and cancels them with it', async () => {
  const code = 'from mcp_box import box, mcp\n@mcp.tool\ndef nightly():\n    box.call("crawl")\n';
  await box.mustAdd('nightly', code);
  await box.setPolicy('nightly', { grants: [{ tools: ['crawl'] }] });
  const id = await startLong('nightly', box);
  await tab.sees('night agent', row('inside nightly'));
  await tab.press('Cancel nightly');
  await tab.answer('Stop the call');
  expect(await resultOf(id)).toMatch(CANCELLED);
  await tab.sees('No call is under way.');
});

it('is only for admins', async () => {
  expect((await box.api('GET', '/running', undefined, agent)).status).toBe(403);
  expect((await box.api('POST', '/running/1/cancel', undefined, agent)).status).toBe(403);
});

it('fits a phone with the whole tab bar, and says when the server is gone', async () => {
  await startLong('export', box);
  await tab.page.setViewportSize({ width: 360, height: 700 });
  await tab.sees('night agent', row('in the background'));
  const overflow = await tab.page.evaluate(
    '[document.documentElement, document.querySelector("aside nav")].map((e) => e.scrollWidth)',
  );
  expect(overflow).toEqual([360, 360]);
  await box.kill();
  await tab.sees(/The server does not answer. What you see is from/);
});
