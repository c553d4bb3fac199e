import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { onlyPending } from '../support/approvals';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { refusal, useCommands } from './run';

const tool = (name: string, value = `"${name}"`) =>
  `import os\nfrom mcp_box import mcp\n\n@mcp.tool\ndef ${name}() -> str:\n    return ${value}\n`;

let box: Box;
const { cwd, run, ok, json, write } = useCommands(() => box);
const versions = async () =>
  Object.fromEntries(
    (await box.must('GET', '/tools')).items.map(({ name, version }) => [name, version]),
  );
const call = async (name: string) => textOf(await box.must('POST', `/call/${name}`, {}));
const actions = ({ uploads }) =>
  uploads.map(({ action, name, changed }) => [action, name, ...changed].join(' '));

beforeAll(async () => {
  box = await startBox();
  await box.setSecret('STRIPE_LIVE', 'sk_live_12345');
  await box.mustAdd('manual', tool('by_hand'));
  mkdirSync(join(cwd, 'ops/billing'), { recursive: true });
  write('ops/billing/server.py', tool('key_length', 'str(len(os.environ["STRIPE_KEY"]))'));
  write('ops/time.py', tool('now'));
  write('ops/box.yaml', FIRST);
});
afterAll(() => box.stop());

const BILLING = 'billing: { source: ./billing, policy: { secrets: [STRIPE_KEY=STRIPE_LIVE] } }';
const FIRST = `uploads:\n  ${BILLING}\n  time: { source: time.py, prefix: t_ }\n`;

it('prints a plan, applies it, and then has nothing to do', async () => {
  const plan = await ok(['apply', 'ops/box.yaml', '--dry-run']);
  expect(plan).toMatch(/^add +billing +tools: key_length\nadd +time +tools: t_now\nPlan: 2 to add/);
  expect(await versions()).toEqual({ manual: 1 });

  await ok(['apply', 'ops/box.yaml']);
  expect([await call('key_length'), await call('t_now')]).toEqual(['13', 'now']);
  const trail = await box.must('GET', '/audit');
  expect(await ok(['apply', 'ops/box.yaml', '--prune'])).toContain('No changes');
  expect(await box.must('GET', '/audit')).toEqual(trail);
  expect((await box.api('DELETE', '/secrets/STRIPE_LIVE')).status).toBe(409);
});

it('changes nothing where any entry is bad, and names the line of each', async () => {
  write('ops/broken.py', 'import nothing_of_the_kind\n');
  write('ops/new.py', tool('fresh'));
  write('ops/bad.yaml', 'uploads:\n  new: new.py\n  broken: broken.py\n');
  const failed = await run(['apply', 'ops/bad.yaml', '--prune']);
  expect(failed).toMatchObject(refusal(1, 'ops/bad.yaml:3: broken: '));
  expect(failed.stderr).toContain('nothing_of_the_kind');

  write('ops/bad.yaml', 'uploads:\n  new: new.py\n  twin: new.py\n');
  const { stderr } = await run(['apply', 'ops/bad.yaml']);
  expect(stderr).toMatch(
    /bad\.yaml:3: twin: The tool name "fresh" is taken by the upload "new".*such as "twin_"/,
  );
  expect(await versions()).toEqual({ manual: 1, billing: 1, time: 1 });
});

describe('a deploy key', () => {
  let key: string;
  let env: Record<string, string>;
  beforeAll(async () => {
    ({ key } = await box.must('POST', '/keys', {
      name: 'ci',
      scopes: ['deploy'],
      tools: ['billing*', 'time'],
    }));
    env = { MCP_BOX_KEY: key };
  });

  it('replaces what it names under the policy that is there, and adds with the default one', async () => {
    write(
      'ops/billing/server.py',
      tool('key_length', 'f"{len(os.environ[\'STRIPE_KEY\'])} characters"'),
    );
    expect(actions(await json(['apply', 'ops/box.yaml'], { env }))).toEqual([
      'update billing source',
      'none time',
    ]);
    expect(await call('key_length')).toBe('13 characters');
    expect(await json(['add', 'ops/new.py', '--name', 'billing-new'], { env })).toMatchObject({
      owner: 'admin',
      default_policy: true,
    });
    expect(Object.keys(await versions())).toContain('billing-new');
    expect((await json(['ls'], { env })).map(({ name }) => name)).toEqual([
      'billing',
      'billing-new',
      'time',
    ]);
  });

  it.each([
    ['PUT', '/tools/manual', tool('other')],
    ['PUT', '/tools/other/source', { source: 'pypi:anything' }],
    ['PUT', '/tools/billing-2/source', { source: 'https://tools.example.com/mcp' }],
    ['PUT', '/tools/billing?policy={}', tool('other')],
    ['PUT', '/tools/billing-2?policy={"secrets":["STRIPE_LIVE"]}', tool('other')],
    ['PUT', '/tools/billing/policy', {}],
    ['DELETE', '/tools/billing', undefined],
    ['POST', '/apply', { uploads: {}, prune: true }],
    ['POST', '/apply', { uploads: { time: { code: tool('now'), policy: { network: 'none' } } } }],
    ['POST', '/keys', { name: 'more', tools: ['*'] }],
    ['PUT', '/secrets/STRIPE_LIVE', { value: 'other' }],
  ])('may not %s %s', async (method, path, body) => {
    expect((await box.api(method, path, body, { key })).status).toBe(403);
  });
});

it('gives authors and callers with no key nothing but Python files', async () => {
  const author = await box.must('POST', '/keys', {
    name: 'author',
    scopes: ['author'],
    tools: ['*'],
  });
  for (const [key, status] of [
    [author.key, 403],
    [null, 401],
  ]) {
    for (const [method, path] of [
      ['PUT', '/tools/x/source'],
      ['POST', '/archives'],
      ['POST', '/apply'],
    ]) {
      expect((await box.api(method, path, {}, { key })).status).toBe(status);
    }
  }
  await ok(['add', 'ops/billing', '--name', 'open', '--prefix', 'open_']);
  expect(await toolNames(await box.connect())).toEqual(
    expect.not.arrayContaining(['open_key_length']),
  );
  expect((await box.api('DELETE', '/tools/open', undefined, { key: null })).status).toBe(404);
  // What stands in the place of a project's code is no way to name a source.
  const { code } = await box.must('GET', '/tools/open');
  expect((await box.api('PUT', '/tools/copy', code, { key: null })).body.error).toContain(
    'declares no tool',
  );
});

it('prunes only what an apply has added, and lets a tool move to another upload', async () => {
  write('ops/box.yaml', `uploads:\n  ${BILLING}\n  clock: { source: time.py, prefix: t_ }\n`);
  expect(await run(['apply', 'ops/box.yaml'])).toMatchObject(
    refusal(1, 'is taken by the upload "time"'),
  );
  expect(actions(await json(['apply', 'ops/box.yaml', '--prune']))).toEqual([
    'none billing',
    'add clock',
    'remove time',
  ]);
  expect(await versions()).toEqual({ manual: 1, billing: 2, 'billing-new': 1, open: 1, clock: 1 });
  expect(await call('t_now')).toBe('now');
});

it('keeps a prefix through a replacement, and rolls it back with the code', async () => {
  await box.must('PUT', '/tools/clock', tool('later'));
  await box.must('PUT', '/tools/clock?prefix=', tool('later'));
  expect(await call('later')).toBe('later');
  await box.must('POST', '/tools/clock/rollback', {});
  expect(await call('t_later')).toBe('later');
});

describe('roles', () => {
  const roles = async () => (await json(['roles', 'ls'])).map(({ name }) => name);
  const apply = (text: string, flags: string[] = [], env = {}) =>
    run(['apply', '-', ...flags], { input: text, env });
  const FILE = 'roles:\n  reader: { tools: [by_hand, 007] }\n  spare: { tools: [] }\n';

  it('are planned and applied from a file that has nothing else, and prunes no upload', async () => {
    const before = await versions();
    await ok(['roles', 'set', 'manual', '--tools', 'by_hand']);
    const { stdout } = await apply(FILE, ['--dry-run']);
    expect(stdout).toMatch(/^add +role reader\nadd +role spare\nPlan: 2 to add/);
    await apply(FILE, ['--prune']);
    expect([await roles(), await versions()]).toEqual([['manual', 'reader', 'spare'], before]);
  });

  it('are refused by line, together with the uploads', async () => {
    const bad =
      'uploads:\n  x: { source: ops/time.py, policy: { secrets: [NONE] } }\nroles:\n  fine: { tools: [a] }\n  odd:\n    tools: [a]\n    scopes: [root]\n';
    const { stderr } = await apply(bad);
    expect(stderr).toMatch(/:2: x: .*\n.*:7: odd: .*scopes.*\nNothing was changed/);
    expect((await box.api('GET', '/roles/fine')).status).toBe(404);
  });

  it('may be repeated by a deploy key, but not changed', async () => {
    const { key } = await box.must('POST', '/keys', {
      name: 'roles-ci',
      tools: ['*'],
      scopes: ['deploy'],
    });
    const send = (tools: string[]) =>
      box.api('POST', '/apply', { roles: { spare: { tools } } }, { key });
    expect([(await send([])).status, (await send(['*'])).status]).toEqual([200, 403]);
  });

  it('are given to keys, which are changed, explained and rotated', async () => {
    const key = (await ok(['keys', 'create', 'agent', '--roles', 'manual'])).trim();
    await ok(['keys', 'update', 'agent', '--roles', 'reader', '--rate-limit', 'none']);
    expect(await ok(['keys', 'can', 'agent'])).toMatch(/by_hand +- +role reader/);
    expect(await ok(['who-can', 'by_hand'])).toMatch(/key +agent \(key_\w+\) +- +role reader/);
    const rotated = (await ok(['keys', 'rotate', 'agent', '--overlap', '1h'])).trim();
    for (const each of [key, rotated]) await box.must('GET', '/about', undefined, { key: each });
  });

  it('are pruned if an apply added them and no key has them', async () => {
    expect(await apply('roles:\n', ['--prune'])).toMatchObject(
      refusal(1, 'while keys have it: agent'),
    );
    await box.must('POST', '/apply', { uploads: {}, prune: true });
    const kept = { roles: { reader: { tools: ['*'] } }, prune: true };
    expect((await box.must('POST', '/apply', kept)).roles).toEqual([
      { name: 'reader', action: 'update', changed: ['tools'] },
      { name: 'spare', action: 'remove', changed: [] },
    ]);
  });
});

it('keeps approval rules, beside the roles that they name', async () => {
  const rule = 'approval_rules:\n  prod:\n    tools: [by_hand]\n    roles: [deployer]\n';
  write('rules.yaml', rule);
  expect(await run(['apply', 'rules.yaml'])).toMatchObject(
    refusal(1, 'rules.yaml:4: prod: roles: there is no role'),
  );
  write('rules.yaml', `${rule}roles:\n  deployer: { tools: ['*'] }\n`);
  await ok(['apply', 'rules.yaml']);
  expect(await ok(['apply', 'rules.yaml'])).toContain('No changes');

  const agent = await box.must('POST', '/keys', { name: 'bot', roles: ['deployer'] });
  const waiting = run(['call', 'by_hand'], { env: { MCP_BOX_KEY: agent.key } });
  const { id } = await onlyPending(box);
  expect(await ok(['approvals'])).toMatch(new RegExp(`${id} .* bot +by_hand`));
  expect(await ok(['approvals', 'show', id])).toMatch(/Rules +prod/);
  await ok(['approvals', 'approve', id]);
  expect(await waiting).toMatchObject({ status: 0, stdout: 'by_hand\n' });

  await ok(['approval-rules', 'set', 'by-hand', '--tools', 'run', '--hosts', 'prod-*']);
  write('rules.yaml', 'approval_rules:\n');
  await ok(['apply', 'rules.yaml', '--prune']);
  expect(await json(['approval-rules'])).toEqual([
    { name: 'by-hand', tools: ['run'], hosts: ['prod-*'] },
  ]);
});
