import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { demoPackage } from '../e2e/pypi-fixture';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { type PackageIndex, startPackageIndex } from '../support/package-index';
import { type Postgres, sql, startPostgres } from '../support/postgres';
import { type Remote, startRemote } from '../support/remote-server';
import { refusal, useCommands } from './run';

let box: Box, index: PackageIndex, remote: Remote, postgres: Postgres, env: Record<string, string>;
const { cwd, start, run, ok, json, write } = useCommands(() => box);
const call = async (name: string, args = {}, on = box) =>
  textOf(await on.must('POST', `/call/${name}`, args));
const greeting = (text: string) => write('shop/greeting.txt', text);

beforeAll(async () => {
  [index, remote, postgres] = await Promise.all([
    startPackageIndex(),
    startRemote(),
    startPostgres(),
  ]);
  index.publish(demoPackage('1.0'));
  env = {
    UV_INDEX: index.url,
    MCP_BOX_CACHE_DIR: undefined,
    MCP_BOX_ENCRYPTION_KEY: 'k'.repeat(32),
  };
  box = await startBox({ env: { ...env, DATABASE_URL: await postgres.createDatabase() } });
});
afterAll(async () => {
  await box.stop();
  await Promise.all([index.stop(), remote.stop(), postgres.stop()]);
});

it("adds the servers of a client's settings, with their keys as secrets, and names the rest", async () => {
  await box.setSecret('API_KEY', 'somebody else has this name');
  write(
    'mcp.json',
    `// Mine\n${JSON.stringify({
      servers: {
        demo: {
          command: 'uvx',
          args: ['box-test-demo', '${workspaceFolder}'],
          env: { API_KEY: '${env:MY_KEY}', DEBUG: '1' },
        },
        github: { command: 'docker', args: ['run', 'github'] },
        vendor: { url: remote.url, headers: { Authorization: 'Bearer vendor-token-1' } },
      },
    })}`,
  );
  const options = { env: { MY_KEY: 'demo-key-123' } };
  const first = await run(['add', 'mcp.json'], options);
  expect(first).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Saved demo, version 1'),
  });
  expect(first.stderr).toMatch(
    /Not added: github\. It runs docker[^]*Not added: vendor\..*network=/,
  );
  expect(await json(['policy', 'demo'])).toMatchObject({
    secrets: ['API_KEY=DEMO_API_KEY'],
    env: { DEBUG: '1' },
  });
  expect(JSON.parse(await call('about')).args).toEqual([cwd]);
  expect((await json(['secrets'])).map(({ name }) => name)).toEqual(['API_KEY', 'DEMO_API_KEY']);

  const vendor = [
    'add',
    'mcp.json',
    '--name',
    'vendor',
    '--policy',
    `network=${new URL(remote.url).host}`,
  ];
  expect((await run(vendor)).stderr).toMatch(/is taken by the upload "demo".*"vendor_".*--prefix/);
  await ok([...vendor, '--prefix', 'vendor_']);
  await call('vendor_count');
  expect(remote.calls().at(-1)!.headers.authorization).toBe('Bearer vendor-token-1');
  const stored = await sql(box.env.DATABASE_URL!, 'SELECT rest FROM mcp_box_entries');
  expect(JSON.stringify(stored) + box.output()).not.toMatch(/vendor-token-1|demo-key-123/);
});

it("leaves an upload's secrets alone where its replacement fails", async () => {
  const replace = (url: string, token: string) => {
    const vendor = { url, headers: { Authorization: `Bearer ${token}` } };
    write('next.json', JSON.stringify({ mcpServers: { vendor } }));
    return run(['add', 'next.json', '--replace']);
  };
  const before = await box.must('GET', '/secrets');
  expect(await replace(`${remote.url}?\\`, 'vendor-token-2')).toMatchObject(
    refusal(1, 'not valid'),
  );
  expect(await box.must('GET', '/secrets')).toEqual(before);

  const keyed = `${remote.url}?vendorApiKey=key%2Bin-url`;
  expect(await replace(keyed, 'vendor-token-3')).toMatchObject({ status: 0 });
  expect(await box.must('GET', '/tools/vendor')).toMatchObject({
    source: `${remote.url}?vendorApiKey=\${VENDOR_VENDORAPIKEY}`,
  });
  await call('vendor_count');
  expect(remote.calls().at(-1)!.headers.authorization).toBe('Bearer vendor-token-3');
});

it('keeps the locked versions until an upgrade', async () => {
  index.publish(demoPackage('1.1'));
  await ok(['add', 'pypi:box-test-demo', '--name', 'demo', '--replace', '--', 'other']);
  expect(await json(['show', 'demo'])).toMatchObject({
    version: 2,
    args: ['other'],
    requirements: ['box-test-demo==1.0'],
  });
  expect(await ok(['upgrade', 'demo'])).toBe(
    '- box-test-demo==1.0\n+ box-test-demo==1.1\nSaved demo, version 3.\n',
  );
  expect(await json(['rollback', 'demo'])).toMatchObject({ requirements: ['box-test-demo==1.0'] });
  expect(await run(['show', 'demo', '--code'])).toMatchObject(
    refusal(1, 'Its source is pypi:box-test-demo'),
  );
});

it('watches a project', async () => {
  mkdirSync(join(cwd, 'shop'));
  write(
    'shop/server.py',
    'from pathlib import Path\nfrom mcp_box import mcp\n\n@mcp.tool\ndef hello() -> str:\n    return Path(__file__).with_name("greeting.txt").read_text()\n',
  );
  greeting('first');
  const { seen } = start(['add', './shop', '--watch']);
  await eventually(() => expect(seen.stdout).toContain('Saved shop, version 1'));
  greeting('second');
  await eventually(async () => expect(await call('hello')).toBe('second'));
  expect(await run(['add', 'unread.zip', '--name', 'shop'])).toMatchObject(
    refusal(1, 'Add --replace'),
  );
});

it('moves every kind, with its history, from PostgreSQL to an empty file store', async () => {
  await ok(['export', 'backup.jsonl']);
  const home = tempDirectory();
  await ok(['import', 'backup.jsonl'], { env: { MCP_BOX_HOME: home, DATABASE_URL: undefined } });
  expect(readdirSync(join(home, 'data/projects'))).toHaveLength(2);
  const restored = await startBox({ home, env });
  try {
    expect(await call('hello', {}, restored)).toBe('second');
    await restored.must('POST', '/tools/shop/rollback');
    expect(await call('hello', {}, restored)).toBe('first');
    expect(JSON.parse(await call('about', {}, restored))).toMatchObject({
      args: ['other'],
      version: '1.0',
    });
    expect(await call('vendor_count', {}, restored)).toBe('1');
  } finally {
    await restored.stop();
  }
});

it("serves a script's code in place of a project", async () => {
  const code = '@mcp.tool\ndef hello() -> str:\n    return "from SQL"\n';
  await sql(
    box.env.DATABASE_URL!,
    "UPDATE agents_mcp_box SET mcp_tool_code = $1 WHERE mcp_tool_name = 'shop'",
    [code],
  );
  await eventually(async () => expect(await call('hello')).toBe('from SQL'));
  expect(await ok(['show', 'shop', '--code'])).toBe(code);
});
