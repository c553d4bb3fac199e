import type { Browser } from 'playwright-core';
import { onlyPending } from '../support/approvals';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { type Postgres, startPostgres } from '../support/postgres';
import { launchChromium, Tab } from './browser';

const TOOLS = ['pay', 'report_disk']
  .map((name) => `@mcp.tool\ndef ${name}() -> str:\n    return "ok"\n`)
  .join('\n');

let postgres: Postgres;
let box: Box;
let browser: Browser;
let tab: Tab;
let agent: { id: string; key: string };

const table = () => tab.page.locator('tbody');
const isLive = () => tab.sees(/^Live$/);

// The tests are one visit, in order.
beforeAll(async () => {
  [postgres, browser] = await Promise.all([startPostgres(), launchChromium()]);
  box = await startBox({ env: { DATABASE_URL: postgres.url } });
  await box.mustAdd('monthly-reports', TOOLS);
  agent = await box.must('POST', '/keys', { name: 'Night agent', tools: ['*'] });
  const ada = await box.must('POST', '/keys', { name: 'ada', scopes: ['admin'] });
  await box.must('PATCH', `/keys/${agent.id}`, { rate_limit: 500 }, ada);
  await box.must('POST', '/call/report_disk', {}, agent);
  await box.must('POST', '/call/pay', {});
  tab = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
  await tab.page.clock.install();
  await tab.signIn(box);
});

afterEach(() => expect(tab.faults.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  await box?.stop();
  await postgres?.stop();
});

it('finds changes by part of a name, by action and by caller, and keeps the filters', async () => {
  await tab.go('activity', 'audit');
  await tab.field('Name or action').fill('REPO');
  await tab.hasRows(1);
  await tab.sees('monthly-reports', table());
  await tab.field('Name or action').fill('night');
  await tab.hasRows(2);
  await tab.field('Name or action').fill('night creat');
  await tab.hasRows(1);
  await tab.field('Caller').fill('ada');
  await tab.sees('No change matches');
  await tab.field('Name or action').fill('night');

  for (const comeBack of [
    () => tab.page.reload(),
    () => tab.follow('Tools').then(() => tab.page.goBack()),
  ]) {
    await comeBack();
    await tab.sees('Night agent rate limit: none → 500', table());
    await tab.hasRows(1);
    expect(await tab.field('Caller').inputValue()).toBe('ada');
  }
});

it("filters calls by part of a tool's or a caller's name, or by one caller", async () => {
  await tab.go('activity');
  await tab.hasRows(2);
  await tab.field('Caller').fill('nigh');
  await tab.hasRows(1);
  await tab.press('Night agent');
  await tab.field('Caller').fill('');
  await tab.field('Tool or upload').fill('disk');
  await tab.page.reload();
  await tab.sees('Caller: Night agent');
  await tab.hasRows(1);
  await box.must('POST', '/call/report_disk', {});
  await box.must('POST', '/call/pay', {}, agent);
  await box.must('POST', '/call/report_disk', {}, agent);
  await tab.hasRows(2);
  await tab.sees(/^2$/, tab.page.getByRole('figure', { name: 'Calls' }));
});

it('says who decided about a call, and does not put an expiry down to its caller', async () => {
  await box.must('PUT', '/approval-rules/money', { tools: ['pay'] });
  const denied = box.api('POST', '/call/pay', {}, agent);
  await box.must('POST', `/approvals/${(await onlyPending(box)).id}/deny`, { reason: 'Too much' });
  await denied;
  await tab.go('activity');
  await tab.field('Outcome').selectOption('refused');
  await tab.hasRows(1);
  await table().getByRole('button', { name: /^pay/ }).click();
  await tab.sees('Denied by admin: Too much', tab.page.getByRole('list', { name: 'Decisions' }));
  await tab.answer('Close');

  await box.must('PUT', '/approval-rules/money', { tools: ['pay'], expires_in: 1 });
  await box.api('POST', '/call/pay', {}, agent);
  await tab.follow('Changes');
  const expiry = tab.page.getByRole('row').filter({ hasText: 'approval.expire' });
  await tab.sees(/^pay .*requested by: Night agent/, expiry);
  await tab.sees('The server', expiry);
});

it('loses no column on a narrow screen', async () => {
  await tab.page.setViewportSize({ width: 390, height: 844 });
  await tab.sees(/^ada$/, table());
  await tab.follow('Calls');
  await tab.sees('Night agent', table());
  await tab.sees(/\d\d:\d\d:\d\d/, table());
  expect(await tab.page.evaluate('document.documentElement.scrollWidth')).toBe(390);
});

it('says so while the server is frozen, and follows the log again afterwards', async () => {
  await isLive();
  process.kill(box.pid, 'SIGSTOP');
  try {
    await tab.page.clock.fastForward(30_000);
    await tab.sees('The connection was lost, so newer entries may be missing.');
    await tab.sees(/^Offline$/);
  } finally {
    process.kill(box.pid, 'SIGCONT');
  }
  await isLive();
});

it('says so while the store is away, when Running still has what the server knows', async () => {
  await postgres.crash();
  try {
    await tab.sees('The server cannot reach its store');
    const running = await box.must('GET', '/running');
    expect(running).toMatchObject({ store_problem: expect.any(String), queue: { calls: 0 } });
  } finally {
    await postgres.start();
  }
  await isLive();
});

it('lists a failed call with its exception, not with the start of its traceback', async () => {
  await box.mustAdd('broken', '@mcp.tool\ndef divide() -> float:\n    return 1 / 0\n');
  await box.must('POST', '/call/divide', {});
  await tab.go('activity');
  await tab.sees(/^ZeroDivisionError: division by zero$/, table());
});

it('marks the rows of an earlier search while a slow server looks for the new ones', async () => {
  await tab.follow('Tools');
  await tab.sees('monthly-reports', table());
  let answer!: () => void;
  const held = new Promise<void>((resolve) => (answer = resolve));
  await tab.page.route(/tools\?q=zzz/, (route) => held.then(() => route.continue()));
  await tab.field('Search tools').fill('zzz');
  await tab.sees('monthly-reports', tab.page.locator('.updating + .table'));
  answer();
  await tab.sees('Nothing matches');
  await tab.page.getByText('Updating').waitFor({ state: 'detached' });
  await tab.field('Search tools').fill('');
  await tab.sees('monthly-reports', table());
});

it('says once on an idle page that the server is away, ages its times, and recovers by itself', async () => {
  const alerts = tab.page.getByRole('alert');
  await tab.page.context().setOffline(true);
  await tab.page.clock.fastForward('03:00:00');
  await tab.sees('The server does not answer. This page may be out of date.');
  await tab.sees('3 hours ago', table());
  await tab.page.evaluate('dispatchEvent(new Event("focus"))');
  await tab.sees('What you see is from');
  expect(await alerts.count()).toBe(1);

  await tab.page.context().setOffline(false);
  await tab.page.clock.fastForward(5000);
  await eventually(async () => expect(await alerts.count()).toBe(0));
});
