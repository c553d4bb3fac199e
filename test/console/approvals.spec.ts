import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { argumentsIn, splitAtUnseen } from '../../src/console/web/approvals/exact-arguments';
import { python } from '../e2e/tool-fixture';
import { onlyPending } from '../support/approvals';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { launchChromium, Tab } from './browser';

describe('arguments', () => {
  it.each([
    ['{"n":12345678901234567890123}', [['n', 'number', '12345678901234567890123']]],
    [
      '{"a":"n1","b":"\\"1\\\\"}',
      [
        ['a', 'text', 'n1'],
        ['b', 'text', '"1\\'],
      ],
    ],
    ['{"a":[-1e400,"s",null]}', [['a', 'list', '[\n  -1e400,\n  "s",\n  null\n]']]],
    [
      '{"__proto__":true,"a.b":{}}',
      [
        ['__proto__', 'boolean', 'true'],
        ['"a.b"', 'object', '{}'],
      ],
    ],
    [
      '{"a":[{"run":"x\\ny"},2]}',
      [
        ['a[0].run', 'text', 'x\ny'],
        ['a[1]', 'number', '2'],
      ],
    ],
    ['{"":"x"}', [['""', 'text', 'x']]],
  ])('%s are shown exactly', (json, expected) => {
    expect(argumentsIn(`{"arguments":${json}}`).map(Object.values)).toEqual(expected);
  });

  it.each([
    '\0',
    '\r',
    '\x1b',
    '\xa0',
    '\xad',
    '\u200b',
    '\u202e',
    '\u2066',
    '\u2800',
    '\u3164',
    '\ufe0f',
    '\ud800',
    '\u{e0041}',
  ])('have a mark for %j', (unseen) =>
    expect(splitAtUnseen(`é 日${unseen}😀`)).toEqual(['é 日', unseen, '😀']),
  );
});

const OPS = python`
import asyncio
from mcp_box import Context

@mcp.tool
def deploy(script: str = "", build: int = 0, host: str = "") -> str:
    return f"deployed {build}"

@mcp.tool
async def forever(ctx: Context):
    await ctx.report_progress(1, 2, "halfway")
    await asyncio.sleep(600)
`;
const RUNBOOK = python`
from mcp_box import box

@mcp.tool
def release() -> str:
    return box.call("deploy", build=7)
`;

describe('in a browser', () => {
  let box: Box, browser: Browser, admin: Tab, phone: Tab;
  let agent: { id: string; key: string }, ada: typeof agent;

  /** The arguments are JSON text, so that numbers keep their digits. */
  async function ask(json = '{}', { key } = agent, tool = 'deploy'): Promise<string> {
    const headers = { Authorization: `Bearer ${key}`, Prefer: 'wait=0' };
    await box.admin(`/api/v1/call/${tool}`, { method: 'POST', headers, body: json });
    return (await onlyPending(box)).id;
  }
  const resultOf = async (call_id: string) =>
    textOf(await box.must('POST', '/call/get_call', { call_id }, agent));
  const approveButton = () => phone.page.getByRole('button', { name: 'Approve' });
  const stored = () =>
    phone.page.evaluate<string[]>('Object.values(sessionStorage).filter((v) => /box_/.test(v))');
  async function signIn(key: string) {
    await phone.field('Key').fill(key);
    await phone.press('Sign in');
  }

  // The tests are one visit, in order.
  beforeAll(async () => {
    const home = tempDirectory();
    const hosts = join(home, 'ssh-config');
    writeFileSync(hosts, 'Host prod-1\n  HostName 127.0.0.1\n  Port 1\n  User ops\n');
    box = await startBox({
      home,
      env: { MCP_BOX_AUTH: 'required', HOSTOPS_MCP_SSH_CONFIG_FILE: hosts },
    });
    [browser] = await Promise.all([
      launchChromium(),
      box.mustAdd('ops', OPS),
      box.mustAdd('runbook', RUNBOOK),
    ]);
    await box.setPolicy('ops', { background: true });
    await box.setPolicy('runbook', { grants: [{ tools: ['deploy'] }] });
    await box.must('PUT', '/roles/deployer', { tools: ['deploy', 'release'] });
    agent = await box.must('POST', '/keys', { name: 'agent', roles: ['deployer'] });
    ada = await box.must('POST', '/keys', { name: 'ada', scopes: ['approve'] });
    admin = await Tab.open(browser, `http://localhost:${box.adminPort}/`);
    phone = await Tab.open(browser, admin.url);
    await phone.page.setViewportSize({ width: 360, height: 740 });
    await admin.signIn(box);
  });
  afterEach(() => expect([...admin.faults.splice(0), ...phone.faults.splice(0)]).toEqual([]));
  afterAll(async () => {
    await browser?.close();
    await box?.stop();
  });

  it('lets an admin add and edit a rule, and asks before it undoes a change', async () => {
    await admin.go('approvals', 'rules');
    await admin.press('New rule');
    await admin.field('Name').fill('deploys');
    await admin.field('Tools').fill('deploy, restart_*');
    await admin.field('Time to decide').fill('soon');
    await admin.press('Save rule');
    await admin.sees('must be a number of seconds', admin.page.getByRole('dialog'));
    await admin.field('Time to decide').fill('600');
    await admin.press('Save rule');
    await admin.press('Edit deploys');
    await admin.field('Not for roles').fill('oncall');
    await box.must('PUT', '/approval-rules/deploys', { tools: ['deploy', 'run'] });
    await admin.press('Save rule');
    await admin.sees('It was changed after you opened this form.');
    await admin.answer('Save');
    await admin.sees('All calls of deploy, restart_* except by the roles oncall, with 10 min');
  });

  it('takes an approver from the link, through signing in, to exactly what will run', async () => {
    const script = `echo <b>hi</b>\n\trm \u202egnp.exe\r\n${'x'.repeat(17_000)} end`;
    const id = await ask(
      `{"script":${JSON.stringify(script)},"build":12345678901234567890123,"host":"prod-1"}`,
    );
    await phone.go('approvals', id);
    await signIn(agent.key);
    await phone.sees('neither the scope admin nor the scope approve');
    await signIn(ada.key);
    for (const fact of [
      agent.id,
      'deployer',
      'ops, version',
      'prod-1 ops@127.0.0.1:1',
      'deploys',
      /^\d+ min/,
    ])
      await phone.sees(fact, phone.page.getByRole('region', { name: 'Call' }));
    expect(await phone.page.locator('pre').allTextContents()).toEqual([
      script.replace('\u202e', 'U+202E').replace('\r', 'U+000D'),
      '12345678901234567890123',
      'prod-1',
    ]);
    expect(await phone.page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    await phone.page.getByRole('img', { name: '1 waiting' }).waitFor();

    await phone.field('Reason').press('Enter');
    await phone.page.keyboard.press('Tab');
    await phone.page.keyboard.press('Tab');
    await phone.page.keyboard.press('Enter');
    await phone.sees('Approved by ada (console)');
    expect(await resultOf(id)).toBe('deployed 12345678901234567890123');
  });

  it('shows an approver only this section, and gives the session no other right', async () => {
    await box.must('PATCH', `/keys/${ada.id}`, { roles: ['deployer'] });
    await phone.go('access', 'keys');
    await phone.sees('No call is waiting');
    expect(await phone.page.locator('aside nav a').count()).toBe(1);
    await phone.follow('Rules');
    await phone.sees('All calls of deploy');
    expect(await phone.page.locator('main button').count()).toBe(0);

    const [key, ...others] = await stored();
    expect([key === ada.key, others]).toEqual([false, []]);
    const { path } = await box.must('POST', '/console-links', undefined, { key });
    const second = await box.must('POST', '/console-sessions', { token: path.split('=')[1] });
    for (const session of [{ key }, second]) {
      const answers = [
        await box.api('GET', '/keys', undefined, session),
        await box.api('DELETE', '/approval-rules/deploys', undefined, session),
        await box.api('POST', '/call/deploy', {}, session),
      ];
      expect(answers.map(({ status }) => status)).toEqual([403, 403, 404]);
    }
    expect((await box.api('DELETE', '/console-sessions/current', undefined, ada)).status).toBe(404);
  });

  it("lists a runbook's step as it is asked for, and denies it with a reason", async () => {
    await phone.follow('Waiting');
    const id = await ask('{}', agent, 'release');
    await phone.follow('inside release');
    await phone.field('Reason').fill('Not on a Friday');
    await phone.press('Deny');
    await phone.sees(/Denied by ada .* This step was not run. Reason: Not on a Friday/);
    expect(await box.must('GET', `/approvals/${id}`)).toMatchObject({ decided_by: { id: ada.id } });
    await phone.go('approvals', 'decided');
    await phone.hasRows(2);
    await phone.sees('denied', phone.page.locator('tbody tr').first());
  });

  it("refuses one's own call, and says what became of a call meanwhile", async () => {
    const id = await ask('{}', ada);
    await phone.go('approvals', id);
    await phone.sees('This is your own call');
    expect(await approveButton().isDisabled()).toBe(true);
    const [key] = await stored();
    expect((await box.api('POST', `/approvals/${id}/approve`, {}, { key })).status).toBe(403);
    await box.must('PUT', '/tools/ops', `${OPS}\n# changed\n`);
    await phone.sees('void. Nothing was run. Reason: The upload has changed since.');
    await phone.go('approvals', 'unknown');
    await phone.sees('No approval has this id');
  });

  it('offers no approval of arguments that are not shown, or while the server is away', async () => {
    const id = await ask(JSON.stringify({ script: 'y'.repeat(200_000) }));
    await phone.go('approvals', id);
    await phone.sees('Show the arguments before you approve.');
    await phone.press('Show them');
    expect(await phone.page.locator('pre').textContent()).toHaveLength(200_000);
    await phone.page.context().setOffline(true);
    await phone.press('Approve');
    await phone.sees('may or may not have your decision');
    await phone.sees('This page may be out of date');
    expect(await approveButton().isDisabled()).toBe(true);
    await phone.page.context().setOffline(false);
    await box.must('POST', `/approvals/${id}/deny`);

    await phone.go('approvals');
    await phone.sees('No call is waiting');
    await phone.page.context().setOffline(true);
    await phone.sees('The server does not answer.');
    expect(await phone.page.getByText('No call is waiting').count()).toBe(0);
    await phone.page.context().setOffline(false);
  });

  it('follows a call from the form through its approval, and cancels one in the background', async () => {
    await admin.go('catalogue', 'deploy');
    await admin.field('build').fill('3');
    await admin.press('Run');
    await admin.sees('waits for approval', admin.result);
    await phone.follow('deploy');
    await phone.press('Approve');
    await admin.sees('deployed 3', admin.result);

    await admin.go('catalogue', 'forever');
    await admin.press('Run');
    await admin.sees('runs in the background', admin.result);
    await admin.sees('Progress: 1 of 2 (halfway)', admin.result);
    await admin.press('Cancel call');
    await admin.sees('cancelled', admin.result);
  });

  it("ends an approver's session on signing out, after too many, and with the scope", async () => {
    const statusOf = async (key: string) =>
      (await box.api('GET', '/approvals', undefined, { key })).status;
    const [key] = await stored();
    await phone.press('Sign out');
    await phone.sees('Sign in to MCP Box');
    expect([await stored(), await statusOf(key)]).toEqual([[], 401]);

    const keys: string[] = [];
    while (keys.length < 21) {
      const { path } = await box.must('POST', '/console-links', undefined, ada);
      keys.push((await box.must('POST', '/console-sessions', { token: path.split('=')[1] })).key);
    }
    expect([await statusOf(keys[0]), await statusOf(keys[1])]).toEqual([401, 200]);
    await box.must('PATCH', `/keys/${ada.id}`, { scopes: [] });
    expect(await statusOf(keys[1])).toBe(401);
  });

  it('lets an admin remove a rule', async () => {
    await admin.go('approvals', 'rules');
    await admin.press('Remove deploys');
    await admin.answer('Remove');
    await admin.sees('No rules yet');
  });
});
