import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import type { Client } from '@modelcontextprotocol/client';
import { callIdIn, getCall, onlyPending } from '../support/approvals';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { python } from './tool-fixture';

const LEDGER = python`
from pathlib import Path
from mcp_box import File, box

@mcp.tool
def pay(note: str, host: str = "", api_key: str = "", bill: File | None = None) -> str:
    with open("ledger", "a") as ledger:
        ledger.write(note + "\n")
    return f"paid {note}".replace("ROLES", str(box.caller.roles))

@mcp.tool
def paid() -> str:
    return Path("ledger").read_text() if Path("ledger").exists() else ""
`;
const RUNBOOK = python`
from mcp_box import box

@mcp.tool
def payroll(note: str) -> str:
    return box.call("pay", note=note) + ", " + box.call("pay", note=note + " again")
`;
const SLOW = python`
import asyncio, os
from pathlib import Path
from mcp_box import Context

@mcp.tool
async def until(flag: str, ctx: Context):
    with open("starts", "a") as starts:
        starts.write(flag + "\n")
    await ctx.report_progress(1, 2, "halfway")
    while not Path(flag).exists():
        await asyncio.sleep(0.02)
    return f"saw {flag} and {os.environ['TOKEN']}"

@mcp.tool
def touch(flag: str) -> str:
    Path(flag).touch()
    return Path("starts").read_text()
`;

const announced: { body: string; headers: Record<string, string> }[] = [];
let refusals = 0;
const receiver = createServer((request, response) => {
  void readText(request).then((body) => {
    announced.push({ body, headers: request.headers as Record<string, string> });
    response.writeHead(refusals-- > 0 ? 500 : 200).end();
  });
});

let box: Box,
  agent: Client,
  agentKey: { id: string; key: string },
  approver: { id: string; key: string };
const issue = (name: string, rights: object) => box.must('POST', '/keys', { name, ...rights });
const decide = (id: string, verb: string, reason?: string, { key } = approver) =>
  box.api('POST', `/approvals/${id}/${verb}`, { reason }, { key });
const ask = async (name: string, args: object, client = agent) =>
  callIdIn(await client.callTool({ name, arguments: { ...args } }));
/** Calls as the admin, and waits for the result however long a worker takes to start. */
async function admin(tool: string, args = {}) {
  const answer = await box.must('POST', `/call/${tool}`, args);
  return textOf(
    answer.status ? await box.must('POST', '/call/get_call', { call_id: answer.call_id }) : answer,
  );
}
const reconnect = async () => (agent = await box.connect('http-2026', { key: agentKey.key }));

beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  box = await startBox({
    env: {
      MCP_BOX_WAIT_BEFORE_HANDLE: '0.3',
      MCP_BOX_TOOLSETS: 'tools',
      MCP_BOX_SHUTDOWN_TIMEOUT: '0.5',
      MCP_BOX_WEBHOOK_URL: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}/T0/hook-key`,
      MCP_BOX_WEBHOOK_SECRET: 'signing-key',
      NO_PROXY: '127.0.0.1',
    },
  });
  await box.setSecret('TOKEN', 'tok-123456');
  await Promise.all([
    box.mustAdd('ledger', LEDGER),
    box.mustAdd('runbook', RUNBOOK),
    box.mustAdd('slow', SLOW),
  ]);
  await box.setPolicy('runbook', { grants: [{ tools: ['pay'] }], timeout: 3 });
  await box.setPolicy('slow', { background: true, secrets: ['TOKEN'] });
  await box.must('PUT', '/approval-rules/payments', { tools: ['pay'] });
  agentKey = await issue('<!channel> agent', { tools: ['*'], scopes: ['approve'] });
  approver = await issue('approver', { scopes: ['approve'] });
  await reconnect();
});
afterAll(async () => {
  await box.stop();
  receiver.close();
});

describe('a call that a rule covers', () => {
  it('waits, is announced, and runs once after another key has approved it', async () => {
    refusals = 1;
    const id = await ask('pay', {
      note: 'rent, tok-123456',
      api_key: 'sk-1',
      host: 'db://me:sk-1@bank',
    });
    expect(await onlyPending(box)).toMatchObject({
      id,
      caller: { id: agentKey.id },
      tool: 'pay',
      upload: 'ledger',
      version: 1,
      arguments: { note: 'rent, ***', api_key: '***' },
    });
    expect((await getCall(agent, id, 0)).structuredContent).toMatchObject({ status: 'pending' });

    await eventually(() => expect(announced).toHaveLength(2));
    const { body, headers } = announced[1]!;
    const signed = createHmac('sha256', 'signing-key').update(
      `${id}.${headers['webhook-timestamp']}.${body}`,
    );
    expect(headers).toMatchObject({
      'webhook-id': id,
      'webhook-signature': `v1,${signed.digest('base64')}`,
    });
    expect(JSON.parse(body).text).toBe(
      `\`&lt;!channel&gt; agent\` asks to call \`pay\` on \`db://me:***@bank\`. <http://localhost:${box.adminPort}/#/approvals/${id}|Review it>`,
    );
    expect(box.output()).not.toContain('hook-key');

    expect((await decide(id, 'approve', undefined, agentKey)).status).toBe(403);
    expect(await admin('paid')).toBe('');
    const decisions = await Promise.all([decide(id, 'approve'), decide(id, 'approve')]);
    expect(decisions.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect(await getCall(agent, id)).toMatchObject({
      structuredContent: { result: 'paid rent, tok-123456' },
    });
    expect(await admin('paid')).toBe('rent, tok-123456\n');

    const { items } = await box.must('GET', `/audit?target=${id}`);
    expect(items.map(({ action, caller }) => [action, caller]).reverse()).toEqual([
      ['approval.request', agentKey.id],
      ['approval.approve', approver.id],
      ['approval.run', agentKey.id],
      ['approval.complete', agentKey.id],
    ]);
    expect(JSON.stringify(items)).not.toMatch(/tok-123456|sk-1/);
  });

  it.each([
    [
      'denied',
      (id: string) => decide(id, 'deny', 'Not today'),
      /denied by approver.*Reason: Not today/,
    ],
    [
      'cancelled',
      (call_id: string) => agent.callTool({ name: 'cancel_call', arguments: { call_id } }),
      /cancelled/,
    ],
    [
      'void',
      () => box.must('PUT', '/tools/ledger', `${LEDGER}# changed\n`),
      /void.*upload has changed/,
    ],
  ])('never runs once it is %s', async (status, end, words) => {
    const id = await ask('pay', { note: status });
    await end(id);
    expect((await decide(id, 'approve')).status).toBe(409);
    const result = await getCall(agent, id);
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(words)]);
    expect((await box.must('GET', `/approvals/${id}`)).status).toBe(status);
    expect(await admin('paid')).not.toContain(status);
  });

  it('expires, and is void once its key is revoked', async () => {
    const { id: keyId, key } = await issue('brief', { tools: ['pay'] });
    const { status, body } = await box.api('POST', '/call/pay', { note: 'revoked' }, { key });
    expect([status, body.status]).toEqual([202, 'pending']);
    expect(textOf(await getCall(agent, body.call_id))).toContain('You have no call with that id');
    await box.must('DELETE', `/keys/${keyId}`);
    expect((await decide(body.call_id, 'approve')).body.error).toMatch(/void.*revoked/);

    await box.must('PUT', '/approval-rules/brief', {
      tools: ['pay'],
      hosts: ['prod-*'],
      expires_in: 1,
    });
    expect(
      textOf(await getCall(agent, await ask('pay', { note: 'late', host: 'prod-1' }))),
    ).toContain('expired');
    expect(await admin('paid')).not.toMatch(/revoked|late/);
  });

  it('is held inside a runbook, past its timeout, and for each inner call', async () => {
    const id = await ask('payroll', { note: 'june' });
    const first = await onlyPending(box);
    expect(first).toMatchObject({ tool: 'pay', inside: 'payroll', caller: { id: agentKey.id } });
    expect((await decide(first.id, 'approve', undefined, agentKey)).status).toBe(403);
    expect(textOf(await getCall(agent, id, 3.5))).toContain(
      "one of its steps now waits for a person's approval",
    );
    await decide(first.id, 'approve');
    await decide((await onlyPending(box)).id, 'approve');
    expect(textOf(await getCall(agent, id))).toBe('paid june, paid june again');
  });

  it.each([
    ['the key loses the runbook', (id: string) => box.must('PATCH', `/keys/${id}`, { tools: [] })],
    ['its policy changes', () => box.setPolicy('runbook', { grants: [{ tools: ['pay'] }] })],
  ])('is void inside a runbook once %s', async (note, change) => {
    const key = await issue('clerk', { tools: ['payroll'] });
    await box.must('POST', '/call/payroll', { note }, key);
    const { id } = await onlyPending(box);
    await change(key.id);
    expect((await decide(id, 'approve')).body.error).toMatch(/void.*runbook has changed/);
    expect(await admin('paid')).not.toContain(note);
  });

  it('runs with the roles that its caller has once it is approved', async () => {
    await box.must('PUT', '/roles/finance', { tools: [] });
    const key = await issue('mover', { tools: ['pay'], roles: ['finance'] });
    const { call_id } = await box.must('POST', '/call/pay', { note: 'ROLES' }, key);
    await box.must('PATCH', `/keys/${key.id}`, { roles: [] });
    await decide(call_id, 'approve');
    expect(textOf(await box.must('POST', '/call/get_call', { call_id }, key))).toBe('paid []');
  });

  it('is not asked about again inside a runbook that was approved', async () => {
    await box.must('PUT', '/approval-rules/runbooks', { tools: ['payroll'] });
    const id = await ask('payroll', { note: 'july' });
    await decide(id, 'approve');
    expect(textOf(await getCall(agent, id))).toBe('paid july, paid july again');
  });
});

it.each([{ tools: [] }, { tools: ['!paid'] }, { tools: ['*'], hosts: ['!staging-*'] }])(
  'refuses the rule %j, which would hold nothing',
  async (rule) => {
    const { body } = await box.api('PUT', '/approval-rules/none', rule);
    expect(body.error).toContain('would apply to no call');
  },
);

describe('a background call', () => {
  it('answers at once where it is quick, and otherwise goes on, with its progress', async () => {
    const answer = await agent.callTool({ name: 'until', arguments: { flag: 'a' } });
    const id = callIdIn(answer);
    expect(answer).toMatchObject({ structuredContent: { call_id: id, status: 'running' } });
    await eventually(async () =>
      expect(textOf(await getCall(agent, id, 0))).toContain('Progress: 1 of 2 (halfway)'),
    );
    await admin('touch', { flag: 'a' });
    expect(textOf(await getCall(agent, id))).toBe('saw a and ***');
    await eventually(async () =>
      expect(textOf(await agent.callTool({ name: 'until', arguments: { flag: 'a' } }))).toBe(
        'saw a and ***',
      ),
    );
  });

  it('ends when its key expires', async () => {
    const key = await issue('temporary', { tools: ['until'] });
    const { call_id } = await box.must('POST', '/call/until', { flag: 'never' }, key);
    await box.must('PATCH', `/keys/${key.id}`, { expires_in: 1 });
    await eventually(async () => {
      const { items } = await box.must('GET', `/calls?caller=${key.id}`);
      expect(items).toMatchObject([{ call_id, outcome: 'cancelled' }]);
    });
  });

  it('can be cancelled', async () => {
    const call_id = await ask('until', { flag: 'never' });
    const { structuredContent } = await agent.callTool({
      name: 'cancel_call',
      arguments: { call_id },
    });
    expect(structuredContent).toMatchObject({ status: 'cancelled' });
    const { items } = await box.must(
      'GET',
      `/calls?outcome=cancelled&caller=${agentKey.id}&tool=until`,
    );
    expect(items).toMatchObject([{ call_id }]);
  });
});

it('lists get_call and cancel_call only for callers who can need them', async () => {
  const listedFor = async (tool: string) =>
    toolNames(await box.connect('http-2026', await issue(tool, { tools: [tool] })));
  expect(await listedFor('paid')).toEqual(['paid']);
  expect(await listedFor('pay')).toEqual(['pay', 'get_call', 'cancel_call']);
  expect(await listedFor('touch')).toEqual(['touch', 'get_call', 'cancel_call']);
});

it.each(['SIGTERM', 'SIGKILL'] as const)(
  'keeps a pending call through %s, and never runs a started one again',
  async (signal) => {
    const [pending, running] = [
      await ask('pay', { note: signal }),
      await ask('until', { flag: signal }),
    ];
    await eventually(async () => expect(await admin('touch', { flag: 'x' })).toContain(signal));
    const form = new FormData();
    form.set('note', 'bill');
    form.set('bill', new Blob(['1']), 'bill.txt');
    const headers = { Authorization: `Bearer ${agentKey.key}` };
    const withFile = await box.admin('/api/v1/call/pay', { method: 'POST', body: form, headers });
    const { call_id } = (await withFile.json()) as { call_id: string };
    await box.kill(signal);
    await box.start();
    await reconnect();
    expect((await decide(pending, 'approve')).status).toBe(200);
    expect(textOf(await getCall(agent, pending))).toBe(`paid ${signal}`);
    expect(textOf(await getCall(agent, running))).toContain('interrupted');
    expect(textOf(await getCall(agent, call_id))).toMatch(/void.*no such file/);
    for (const lines of [await admin('paid'), await admin('touch', { flag: signal })]) {
      expect(lines.split(signal)).toHaveLength(2);
    }
  },
);
