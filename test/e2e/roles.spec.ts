import { useCommands } from '../cli/run';
import { textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { openStream, rpc2026 } from '../support/http';
import { useFleet } from './runbook-fixture';
import { python } from './tool-fixture';

const fleet = useFleet();
const cli = useCommands(() => fleet.box);
const must = (...request: Parameters<typeof fleet.box.must>) => fleet.box.must(...request);
const api = (...request: Parameters<typeof fleet.box.api>) => fleet.box.api(...request);
const setRole = (name: string, rights: object) => must('PUT', `/roles/${name}`, rights);
const newKey = (fields: object) => must('POST', '/keys', { name: 'agent', ...fields });
const statusOf = async (key: string, path = '/about') =>
  (await api('GET', path, undefined, { key })).status;
const namesFor = async (key: string) =>
  (await must('GET', '/catalogue', undefined, { key })).items.map(({ name }) => name);
const bearer = (key: string) => ({ Authorization: `Bearer ${key}` });
const follow = (key: string) =>
  openStream(fleet.box.adminPort, '/api/v1/audit/tail', { headers: bearer(key) });

async function runsOn(key: string, host: string) {
  const { body } = await api('POST', '/call/run', { host, command: 'true' }, { key });
  return body.isError === false;
}

async function signIn(key: string) {
  const { path } = await must('POST', '/console-links', undefined, { key });
  return must('POST', '/console-sessions', { token: path.split('=')[1] });
}

const TOOLS = python`
import os, time

@mcp.tool
def report(): return "report"

@mcp.tool
def wait(ctx: Context):
    ctx.report_progress(1)
    while not os.path.exists("/data/go"):
        time.sleep(0.02)
    return "finished"

@mcp.tool
def go(): open("/data/go", "w").close()
`;

const RUNBOOK = python`
from mcp_box import box

@mcp.tool
def uptime(host: str): return box.call("run", host=host, command="true")
`;

const NOTES = python`
from mcp.server.fastmcp import FastMCP
mcp = FastMCP("notes")

@mcp.resource("note://lunch")
def lunch(): return "soup"
`;

beforeAll(async () => {
  await fleet.box.mustAdd('tools', `from mcp_box import Context\n${TOOLS}`);
  await fleet.box.mustAdd('runbook', RUNBOOK);
  await fleet.box.mustAdd('notes', NOTES);
  await fleet.box.setPolicy('runbook', { grants: [{ tools: ['run'], hosts: ['db-*'] }] });
  await setRole('web-shell', { tools: ['run'], scopes: ['hosts:run'], hosts: ['web-*'] });
  await setRole('everything', { tools: ['*'] });
  await setRole('reader', { tools: ['report'] });
});

describe('a role', () => {
  it("never lends its scope to another role's patterns", async () => {
    const { key } = await newKey({ roles: ['web-shell', 'everything'] });
    expect([await runsOn(key, 'web-1'), await runsOn(key, 'db-1')]).toEqual([true, false]);
    expect(await namesFor(key)).toEqual(['go', 'report', 'run', 'uptime', 'wait']);

    await setRole('ci', { tools: ['billing*'], scopes: ['deploy'] });
    const deployer = await newKey({ roles: ['ci', 'everything'] });
    const deploy = async (name: string) => {
      const uploads = { [name]: { code: '@mcp.tool\ndef invoice(): pass\n' } };
      return (await api('POST', '/apply?dry_run=true', { uploads }, deployer)).status;
    };
    expect([await deploy('billing'), await deploy('tools')]).toEqual([200, 403]);
  });

  it('is all that a key with no fields of its own has', async () => {
    const { key, ...shown } = await newKey({ roles: ['reader'] });
    expect(shown).toMatchObject({ roles: ['reader'], tools: [], last_used_at: null });
    expect(await namesFor(key)).toEqual(['report']);
  });

  it.each([
    [{ roles: ['nobody'] }, 'There is no role named "nobody"'],
    [{ roles: ['web-shell'], hosts: ['web-1'] }, 'not to its roles'],
    [{ roles: ['everything'], scopes: ['hosts:run'] }, 'not to its roles'],
  ])('is refused on a key with %j', async (fields, error) => {
    expect(await api('POST', '/keys', { name: 'x', ...fields })).toMatchObject({
      status: 422,
      body: { error: expect.stringContaining(error) },
    });
  });

  it('limits the rate, where its limit is the lowest', async () => {
    await setRole('slow', { tools: ['go'], rate_limit: 1 });
    const { id, key } = await newKey({ roles: ['slow', 'reader'], rate_limit: 100 });
    const call = async () => (await api('POST', '/call/report', {}, { key })).status;
    expect([await call(), await call()]).toEqual([200, 429]);
    await must('PATCH', `/keys/${id}`, { roles: ['reader'] });
    expect(await call()).toBe(200);
  });

  it('cannot be removed while a key has it, and leaves a trail', async () => {
    await setRole('brief', { tools: ['a'] });
    await setRole('brief', { tools: ['b'] });
    await setRole('brief', { tools: ['b'] });
    const { id } = await newKey({ roles: ['brief'] });
    expect(await api('DELETE', '/roles/brief')).toMatchObject({
      status: 409,
      body: { error: expect.stringContaining(id) },
    });
    await must('PATCH', `/keys/${id}`, { roles: null });
    await must('DELETE', '/roles/brief');
    expect((await api('GET', '/roles/brief')).status).toBe(404);
    expect((await must('GET', '/audit?limit=5')).items).toMatchObject([
      { action: 'role.delete', target: 'brief' },
      { action: 'key.update', details: { roles: [], before: { roles: ['brief'] } } },
      { action: 'key.create' },
      { action: 'role.update', details: { tools: ['b'], before: { tools: ['a'] } } },
      { action: 'role.create' },
    ]);
  });

  it('can make an admin, whose streams and console sessions end with it', async () => {
    await setRole('boss', { scopes: ['admin'] });
    const { id, key } = await newKey({ roles: ['boss'] });
    const [session, stream] = [await signIn(key), await follow(key)];
    const { path } = await must('POST', '/console-links', undefined, { key });
    await must('PATCH', `/keys/${id}`, { name: 'renamed' });
    expect((await must('GET', '/about', undefined, session)).caller).toMatchObject({
      name: 'renamed (console)',
      roles: ['boss'],
    });
    expect([stream.status, stream.ended]).toEqual([200, false]);

    await must('PUT', '/roles/boss', { tools: ['report'] }, session);
    expect([await statusOf(key, '/keys'), await statusOf(session.key)]).toEqual([403, 401]);
    expect((await api('POST', '/console-sessions', { token: path.split('=')[1] })).status).toBe(
      403,
    );
    await eventually(() => expect(stream.ended).toBe(true));
  });
});

describe('a change of rights', () => {
  it.each(['http-session', 'sse'] as const)(
    'holds in an open %s session, which is told',
    async (transport) => {
      await setRole(transport, { tools: ['report', 'note://*'] });
      const { id, key } = await newKey({ roles: [transport] });
      const client = await fleet.box.connect(transport, { key });
      const heard: string[] = [];
      for (const method of [
        'notifications/tools/list_changed',
        'notifications/resources/updated',
      ] as const)
        client.setNotificationHandler(method, () => void heard.push(method));
      await client.subscribeResource({ uri: 'note://lunch' });

      await setRole(transport, { tools: ['go'] });
      expect(await toolNames(client)).toEqual(['go']);
      await expect(client.callTool({ name: 'report' })).rejects.toThrow('Unknown tool');
      await expect(client.readResource({ uri: 'note://lunch' })).rejects.toThrow();
      await eventually(() => expect(heard).toHaveLength(2));

      await must('PATCH', `/keys/${id}`, { tools: ['report'] });
      expect(textOf(await client.callTool({ name: 'report' }))).toBe('report');
      await eventually(() => expect(heard).toHaveLength(3));
    },
  );

  it('is announced to a listener on 2026-07-28', async () => {
    const { id, key } = await newKey({ roles: ['reader'] });
    const request = rpc2026('subscriptions/listen', { notifications: { toolsListChanged: true } });
    const headers = { ...request.headers, ...bearer(key) };
    const stream = await openStream(fleet.box.mcpPort, '/mcp', { ...request, headers });
    await must('PATCH', `/keys/${id}`, { roles: ['everything'] });
    await eventually(() => expect(stream.text).toContain('notifications/tools/list_changed'));
    stream.close();
  });

  it("takes an author's own tools away with the scope", async () => {
    const { id, key } = await newKey({ tools: [], scopes: ['author'] });
    await must('PUT', '/tools/own', '@mcp.tool\ndef own(): pass\n', { key });
    expect(await namesFor(key)).toEqual(['own']);
    await must('PATCH', `/keys/${id}`, { scopes: [] });
    expect(await namesFor(key)).toEqual([]);
    await must('DELETE', '/tools/own');
  });
});

describe('a rotation', () => {
  it("ends the old secret, its streams and its sessions after the overlap, but not the key's calls", async () => {
    const { id, key } = await newKey({ scopes: ['admin'] });
    const [session, stream] = [await signIn(key), await follow(key)];
    const client = await fleet.box.connect('http-2026', { key });
    let call!: Promise<any>;
    await new Promise((onprogress) => (call = client.callTool({ name: 'wait' }, { onprogress })));

    const rotated = await must('POST', `/keys/${id}/rotate`, { overlap: 3 });
    expect(rotated.id).toBe(id);
    const secrets = [key, session.key, rotated.key];
    const statuses = () => Promise.all(secrets.map((each) => statusOf(each)));
    expect(await statuses()).toEqual([200, 200, 200]);
    const later = await follow(rotated.key);

    await eventually(() => expect(stream.ended).toBe(true));
    expect(await statuses()).toEqual([401, 401, 200]);
    await must('POST', '/call/go', {});
    expect([textOf(await call), later.ended]).toEqual(['finished', false]);
    later.close();
  });

  it('has no overlap by default, and answers the session that it ends', async () => {
    const { id, key } = await newKey({ scopes: ['admin'] });
    const session = await signIn(key);
    expect((await api('POST', `/keys/${session.id}/rotate`)).status).toBe(409);
    const rotated = await must('POST', `/keys/${id}/rotate`, undefined, session);
    expect(JSON.stringify(rotated)).not.toContain('sha256');
    expect([await statusOf(key), await statusOf(session.key)]).toEqual([401, 401]);
    expect(await statusOf((await signIn(rotated.key)).key)).toBe(200);
  });
});

it('says what a key can do and who can run a tool, as calls then find', async () => {
  const { id, key } = await newKey({ tools: ['uptime'], roles: ['web-shell'] });
  expect((await must('GET', `/keys/${id}/rights`)).tools).toEqual([
    {
      name: 'run',
      routes: [
        { role: null, through: ['runbook'], hosts: ['db-*'] },
        { role: 'web-shell', through: [], hosts: ['web-*'] },
      ],
    },
    { name: 'uptime', routes: [{ role: null, through: [] }] },
  ]);
  const who = (query: string) => must('GET', `/who-can?${query}`);
  expect((await who('tool=run&host=db-1')).roles).toMatchObject([
    { name: 'everything', routes: [{ through: ['runbook'] }] },
  ]);
  const onWeb = await who('tool=run&host=web-1');
  expect(onWeb.roles).toMatchObject([{ name: 'web-shell', routes: [{ through: [] }] }]);
  expect(onWeb.keys.map((each) => each.id)).toEqual(expect.arrayContaining(['admin', id]));
  expect((await who('tool=uptime&host=db-1')).keys.map((each) => each.id)).toContain(id);
  expect((await who('tool=uptime&host=web-1')).keys).toEqual([]);
  expect((await api('GET', '/who-can?tool=nothing')).status).toBe(404);

  const uptime = async (host: string) =>
    (await must('POST', '/call/uptime', { host }, { key })).isError;
  expect([await uptime('db-1'), await uptime('web-1')]).toEqual([false, true]);
});

it('restores a role from a backup, but not a secret that was rotated since', async () => {
  const { id, key } = await newKey({ roles: ['reader'] });
  const backup = await cli.ok(['export']);
  const rotated = await must('POST', `/keys/${id}/rotate`);
  await setRole('reader', { tools: [] });
  await cli.ok(['import', '-', '--replace'], { input: backup });
  await eventually(async () => expect(await namesFor(rotated.key)).toEqual(['report']));
  expect(await statusOf(key)).toBe(401);
});

it('keeps the time of last use through a restart', async () => {
  const { id, key } = await newKey({ roles: ['reader'] });
  await statusOf(key);
  const { last_used_at } = await must('GET', `/keys/${id}`);
  expect(Date.parse(last_used_at)).toBeGreaterThan(0);
  await fleet.box.restart();
  expect(await must('GET', `/keys/${id}`)).toMatchObject({ last_used_at });
});
