import { readFileSync, writeFileSync } from 'node:fs';
import type { Client } from '@modelcontextprotocol/client';
import fc from 'fast-check';
import { callIdIn, getCall, onlyPending } from '../support/approvals';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { call } from '../support/call';
import { eventually } from '../support/eventually';
import { type Postgres, startPostgres } from '../support/postgres';
import { describeWithHosts, type Hosts } from '../support/ssh-hosts';
import { example, startFleet } from './runbook-fixture';
import { python } from './tool-fixture';

const ALIASES = ['staging-1', 'prod-1', 'prod-2'];
/** The second one hides its host from the rules until its inner call. */
const RUNBOOKS = python`
from mcp_box import box

@mcp.tool
def book(host: str, command: str) -> None:
    box.call("run", host=host, command=command)

@mcp.tool
def backwards(where: str, command: str) -> None:
    box.call("run", host=where[::-1], command=command)
`;
const SLOW = python`
import time

@mcp.tool
def slow() -> None:
    time.sleep(600)
`;

describeWithHosts('two replicas with roles and approval rules', () => {
  let hosts: Hosts, postgres: Postgres, one: Box, two: Box, approver: { id: string; key: string };
  const decide = (id: string, verb: string, reason?: string) =>
    two.api('POST', `/approvals/${id}/${verb}`, { reason }, approver);

  beforeAll(async () => {
    [hosts, postgres] = await Promise.all([startFleet(ALIASES), startPostgres()]);
    const env = {
      ...hosts.env,
      DATABASE_URL: await postgres.createDatabase(),
      MCP_BOX_ADMIN_KEY: 'one-admin-key-for-all-replicas',
      MCP_BOX_ENCRYPTION_KEY: 'k'.repeat(32),
      MCP_BOX_WAIT_BEFORE_HANDLE: '0',
    };
    [one, two] = await Promise.all([startBox({ env }), startBox({ env })]);
    const policy = JSON.stringify({ grants: [{ tools: ['run'], hosts: ['*'] }] });
    await one.must(
      'PUT',
      `/tools/restart?policy=${policy}`,
      example('restart_service').replace('restart_service', 'restart'),
    );
    await one.must('PUT', `/tools/books?policy=${policy}`, RUNBOOKS);
    approver = await one.must('POST', '/keys', { name: 'lead', scopes: ['approve'] });
  });
  afterAll(async () => {
    await Promise.all([one.stop(), two.stop()]);
    await Promise.all([hosts.stop(), postgres.stop()]);
  });

  it('restart on staging at once, and on production once a second key agrees on the other replica', async () => {
    await one.must('PUT', '/roles/operator', { tools: ['restart'] });
    await one.must('PUT', '/approval-rules/production', {
      tools: ['run', 'restart'],
      hosts: ['prod-*'],
    });
    const { id: agentId, key } = await one.must('POST', '/keys', {
      name: 'agent',
      roles: ['operator'],
    });
    const [agent, elsewhere] = [
      await one.connect('http-session', { key }),
      await two.connect('http-2026', { key }),
    ];
    const restart = (host: string, service: string) =>
      agent.callTool({ name: 'restart', arguments: { host, service } });
    expect(await toolNames(agent)).toEqual(['restart', 'get_call', 'cancel_call']);
    expect(await call(agent, 'restart', { host: 'staging-1', service: 'nginx' })).toMatchObject({
      after: 'active',
    });

    // A denied call leaves no trace on the host, not even a login.
    const before = await hosts.authLog();
    const denied = callIdIn(await restart('prod-1', 'redis'));
    await decide(denied, 'deny', 'Not during the sale');
    expect(textOf(await getCall(agent, denied))).toContain('Not during the sale');
    const id = callIdIn(await restart('prod-1', 'redis'));
    expect(await onlyPending(two)).toMatchObject({
      id,
      caller: { id: agentId, name: 'agent', roles: ['operator'] },
      arguments: { host: 'prod-1', service: 'redis' },
      addresses: [{ alias: 'prod-1', address: `sudoer@127.0.0.1:${hosts.port}` }],
    });
    expect(await hosts.authLog()).toBe(before);

    const result = getCall(elsewhere, id);
    expect((await decide(id, 'approve')).status).toBe(200);
    expect((await result).structuredContent).toEqual({ before: 'inactive', after: 'active' });
    expect((await hosts.authLog()).match(/systemctl restart redis/g)).toHaveLength(1);

    const trail = (await two.must('GET', `/audit?target=${id}`)).items.reverse();
    expect(trail).toMatchObject([
      { action: 'approval.request', caller_name: 'agent' },
      { action: 'approval.approve', caller_name: 'lead' },
      {
        action: 'approval.run',
        version: 1,
        details: { tool: 'restart', hosts: ['prod-1'], decided_by: { id: approver.id } },
      },
      { action: 'approval.complete' },
    ]);
    const inner = (await one.must('GET', `/calls?parent_id=${id}`)).items;
    expect(inner.map(({ arguments: { command } }) => command)).toContain(
      'sudo systemctl restart redis',
    );
  });

  it('void an approval whose glob has come to name another host', async () => {
    await one.must('PUT', '/approval-rules/production', { tools: ['run_many'], hosts: ['prod-*'] });
    const { call_id } = await one.must('POST', '/call/run_many', {
      hosts: ['*-1'],
      command: 'true',
    });
    expect((await onlyPending(two)).hosts).toEqual(['staging-1', 'prod-1']);
    const config = readFileSync(hosts.configFile, 'utf8');
    writeFileSync(hosts.configFile, config.replace('Host staging-1', 'Host new-1 staging-1'));
    expect((await decide(call_id, 'approve')).body.error).toMatch(/void.*hosts have changed/);
    writeFileSync(hosts.configFile, config);
  });

  it('run no call without its right or its approval', async () => {
    const TOOLS = ['run', 'run_many', 'book', 'backwards'];
    const HOSTS = {
      '*': ALIASES,
      'prod-*': ['prod-1', 'prod-2'],
      'staging-*': ['staging-1'],
      'prod-2': ['prod-2'],
    };
    const hostPattern = fc.constantFrom(...(Object.keys(HOSTS) as (keyof typeof HOSTS)[]));
    const someRoles = fc.option(fc.subarray(['a', 'b'], { minLength: 1 }), {
      nil: undefined,
      freq: 2,
    });
    const role = fc.record({
      tools: fc.subarray(TOOLS, { minLength: 1 }),
      host: hostPattern,
      shell: fc.boolean(),
    });
    const rule = fc.record({
      tools: fc.subarray(TOOLS, { minLength: 1 }),
      host: fc.option(hostPattern, { nil: undefined }),
      roles: someRoles,
      exempt_roles: fc.option(fc.subarray(['a', 'b'], { maxLength: 1 }), { nil: undefined }),
    });
    const attempt = fc.record({
      way: fc.constantFrom('session', 'stateless', 'sse', 'call_tool', 'rest', 'stdio'),
      tool: fc.constantFrom(...TOOLS),
      alias: fc.constantFrom(...ALIASES),
      glob: hostPattern,
      approve: fc.boolean(),
    });
    const world = fc.record({
      roles: fc.record({ a: role, b: role }),
      held: fc.subarray(['a', 'b'] as const as ('a' | 'b')[], { minLength: 1 }),
      rules: fc.tuple(rule, rule),
      attempts: fc.array(attempt, { minLength: 10, maxLength: 10 }),
    });

    await one.must('DELETE', '/approval-rules/production');
    const { id: keyId, key } = await one.must('POST', '/keys', { name: 'agent', tools: [] });
    const clients: Record<string, Client> = {
      session: await one.connect('http-session', { key }),
      stateless: await two.connect('http-2026', { key }),
      sse: await two.connect('sse', { key }),
      call_tool: await one.connect('http-2026', { key, view: { compact: 'true' } }),
      stdio: await one.connect('stdio'),
    };
    const send = (way: string, name: string, args: Record<string, unknown>) => {
      if (way === 'rest')
        return one.api('POST', `/call/${name}`, args, { key }).then(({ body }) => body);
      const request =
        way === 'call_tool'
          ? { name: 'call_tool', arguments: { name, arguments: args } }
          : { name, arguments: args };
      return clients[way]!.callTool(request).catch(() => ({}));
    };
    const seen = { refused: 0, ran: 0, approved: 0, denied: 0 };
    let marks = 0;

    const property = fc.asyncProperty(world, async ({ roles, held, rules, attempts }) => {
      await Promise.all(
        Object.entries(roles).map(([name, { tools, host, shell }]) =>
          one.must('PUT', `/roles/${name}`, {
            tools,
            hosts: [host],
            scopes: shell ? ['hosts:run'] : [],
          }),
        ),
      );
      await Promise.all([
        two.must('PATCH', `/keys/${keyId}`, { roles: held }),
        ...rules.map(({ host, ...rest }, index) =>
          two.must('PUT', `/approval-rules/r${index}`, { ...rest, hosts: host && [host] }),
        ),
      ]);
      const expected: string[] = [];
      const first = marks;
      for (const { way, tool, alias, glob, approve } of attempts) {
        // The model: which hosts the caller may reach with this call, and whether a rule covers it.
        const own = way === 'stdio' ? [] : held;
        const isRunbook = tool === 'book' || tool === 'backwards';
        const mayReach = (host: string) =>
          way === 'stdio' ||
          own.some((name) => {
            const each = roles[name];
            return (
              each.tools.includes(tool) &&
              (isRunbook || (each.shell && HOSTS[each.host].includes(host)))
            );
          });
        const reached = (tool === 'run_many' ? HOSTS[glob] : [alias]).filter(mayReach);
        const isCovered = rules.some(
          (each) =>
            (each.tools.includes(tool) || (isRunbook && each.tools.includes('run'))) &&
            reached.some((host) => !each.host || HOSTS[each.host].includes(host)) &&
            (!each.roles || own.some((name) => each.roles!.includes(name))) &&
            !own.some((name) => each.exempt_roles?.includes(name)),
        );

        const mark = `mark${marks++}`;
        const command = `echo ${mark} >>/tmp/marks`;
        const targets = {
          run: { host: alias },
          run_many: {
            hosts:
              glob === '*'
                ? ['staging-*', 'prod-*'].filter((each) => HOSTS[each].some(mayReach))
                : [glob],
          },
          book: { host: alias },
          backwards: { where: [...alias].reverse().join('') },
        };
        const answer = await send(way, tool, { ...targets[tool], command });
        expect('mcp-box/call' in (answer._meta ?? {})).toBe(isCovered);
        if (isCovered) {
          const { id } = await onlyPending(two);
          expect(await hosts.exec(`grep -cx ${mark} /tmp/marks || true`)).toMatch(/^0?\s*$/);
          expect((await decide(id, approve ? 'approve' : 'deny')).status).toBe(200);
          expect(
            (await send(way, 'get_call', { call_id: callIdIn(answer) })).isError ?? false,
          ).toBe(!approve);
        }
        if (approve || !isCovered) expected.push(...reached.map(() => mark));
        seen[
          reached.length === 0 ? 'refused' : !isCovered ? 'ran' : approve ? 'approved' : 'denied'
        ]++;
      }
      const written = (await hosts.exec('cat /tmp/marks'))
        .split('\n')
        .filter((line) => line && Number(line.slice(4)) >= first);
      expect(written).toEqual(expected);
    });
    await hosts.exec('install -m 666 /dev/null /tmp/marks');
    await fc.assert(property, {
      seed: 19,
      numRuns: process.env.BOX_SOAK ? 200 : 8,
      endOnFailure: true,
    });
    expect(Math.min(...Object.values(seen))).toBeGreaterThan(3);
  }, 1_800_000);

  it('agree on what became of the calls of one that froze', async () => {
    await Promise.all(['r0', 'r1'].map((name) => one.api('DELETE', `/approval-rules/${name}`)));
    await one.must('PUT', '/approval-rules/production', { tools: ['run'] });
    await one.must('PUT', '/tools/slow?policy={"background":true}', SLOW);
    two.env.MCP_BOX_WAIT_BEFORE_HANDLE = '600';
    await two.restart();
    const running = await two.must('POST', '/call/slow', {}, { headers: { Prefer: 'wait=0' } });
    const waiting = two.must('POST', '/call/run', { host: 'prod-1', command: 'echo x >>~/once' });
    const { id } = await onlyPending(one);
    const resultOf = async (call_id: string) => one.must('POST', '/call/get_call', { call_id });

    process.kill(two.pid, 'SIGSTOP');
    try {
      await one.must('POST', `/approvals/${id}/approve`, {}, approver);
      expect(await resultOf(id)).toMatchObject({ structuredContent: { exit_code: 0 } });
      expect(textOf(await resultOf(running.call_id))).toContain('interrupted');
    } finally {
      process.kill(two.pid, 'SIGCONT');
    }
    expect(callIdIn(await waiting)).toBe(id);
    await eventually(async () =>
      expect((await two.must('GET', '/calls?tool=slow')).items).toHaveLength(1),
    );
    expect((await hosts.exec('cat /home/*/once')).trim()).toBe('x');
  });
});
