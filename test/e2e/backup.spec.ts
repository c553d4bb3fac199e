import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MAIN, startBox, tempDirectory, textOf } from '../support/box';
import { type Postgres, sql, startPostgres } from '../support/postgres';
import { writeFiles } from '../support/projects';

const ODD_ENTRIES = [
  { mcp_tool_name: 'no code', note: ['kept'] },
  { id: 'row-7', mcp_tool_name: 'greet', mcp_tool_code: 'a namesake' },
  { mcp_tool_name: 'binary', mcp_tool_code: '\0\ud800', id: 5 },
  null,
];

const MCP_BOX_ENCRYPTION_KEY = 'k'.repeat(32);
const GREETS_IN_SECRET =
  'import os\n@mcp.tool\ndef greet(who: str) -> str:\n    return os.environ["GREETING"][::-1] + who\n';

let key: string;
let postgres: Postgres, scratch: string, backup: string, entries: unknown[];

function run(args: string[], env: object, input?: string | Buffer) {
  const options = {
    cwd: scratch,
    input,
    env: { MCP_BOX_HOME: scratch, ...env },
    encoding: 'utf8' as const,
  };
  return spawnSync(process.execPath, [MAIN, ...args], options);
}

const fileOf = (home: string) => join(home, 'config', 'mcp-tool.json');
const homeNamed = (name: string) => ({ MCP_BOX_HOME: join(scratch, name) });

beforeAll(async () => {
  scratch = tempDirectory();
  const box = await startBox({ env: { STORE_IN_FILE: 'true', MCP_BOX_ENCRYPTION_KEY } });
  postgres = await startPostgres();
  await box.mustAdd('greet', '@mcp.tool\ndef greet(who: str) -> str:\n    return f"你好, {who}"\n');
  await box.setSecret('GREETING', '你好');
  await box.setPolicy('greet', { secrets: ['GREETING'] });
  await box.must('PUT', '/tools/greet', GREETS_IN_SECRET);
  key = (await box.must('POST', '/keys', { name: 'agent', tools: ['greet'] })).key;
  await box.kill('SIGTERM');
  entries = [...JSON.parse(readFileSync(fileOf(box.home), 'utf8')), ...ODD_ENTRIES];
  writeFileSync(fileOf(box.home), JSON.stringify(entries));
  writeFileSync(join(box.home, 'data', 'llms-sources.json'), '{"format":1,"sources":[]}');
  backup = run(['export'], { MCP_BOX_HOME: box.home }).stdout;
  await box.stop();
});

afterAll(async () => {
  await postgres.stop();
  rmSync(scratch, { recursive: true });
});

it('moves everything from the file to PostgreSQL, and back', async () => {
  const database = { DATABASE_URL: await postgres.createDatabase() };
  expect(run(['import', '-'], database, backup).stderr).toContain('Added: 9. Replaced: 0.');
  expect(await sql(database.DATABASE_URL, 'SELECT id FROM agents_mcp_box')).toHaveLength(5);
  expect(run(['import', '-'], database, backup).stderr).toContain(
    'Added: 0. Replaced: 0. Already there: 9.',
  );

  const box = await startBox({ env: { ...database, MCP_BOX_ENCRYPTION_KEY } });
  const result = await (
    await box.connect('http-2026', { key })
  ).callTool({ name: 'greet', arguments: { who: 'Ann' } });
  const [versions, audit] = [
    await box.must('GET', '/tools/greet/versions'),
    await box.must('GET', '/audit'),
  ];
  await box.stop();
  expect([textOf(result), versions.total, audit.items.length]).toEqual(['好你Ann', 2, 6]);

  expect(run(['export', 'saved.jsonl'], database).status).toBe(0);
  expect(statSync(join(scratch, 'saved.jsonl')).mode & 0o777).toBe(0o600);
  const back = { ...database, ...homeNamed('back'), STORE_IN_FILE: 'true' };
  expect(run(['import', 'saved.jsonl'], back).status).toBe(0);
  expect(JSON.parse(readFileSync(fileOf(back.MCP_BOX_HOME), 'utf8'))).toEqual(entries);
  const parsed = (text: string) =>
    text
      .trim()
      .split('\n')
      .filter((line) => !/"store.import"|^\{"end"/.test(line))
      .map((line) => JSON.parse(line));
  expect(parsed(run(['export'], back).stdout)).toEqual(parsed(backup));
});

it('carries the store, /data and the keys in a full backup', () => {
  const [from, to] = [homeNamed('whole'), homeNamed('restored')];
  const files = { 'data/disks/a1/notes/all.txt': 'kept', 'config/admin.key': 'an-admin-key\n' };
  writeFiles(from.MCP_BOX_HOME, files);
  run(['import', '-'], from, backup);
  const settings = { ...from, MCP_BOX_ENCRYPTION_KEY, MCP_BOX_TOOLSETS: 'tools' };
  expect(run(['export', '--full', '--with-keys', 'box.tar.gz'], settings).status).toBe(0);
  const input = readFileSync(join(scratch, 'box.tar.gz'));
  expect(run(['import', '-'], { ...to, MCP_BOX_TOOLSETS: 'tools' }, input).status).toBe(0);

  const restored = { ...files, 'config/encryption.key': `${MCP_BOX_ENCRYPTION_KEY}\n` };
  for (const [path, text] of Object.entries(restored))
    expect(readFileSync(join(to.MCP_BOX_HOME, path), 'utf8')).toBe(text);
  expect(JSON.parse(readFileSync(fileOf(to.MCP_BOX_HOME), 'utf8'))).toEqual(entries);
});

it('overwrites an upload only when asked to, and keeps the others', () => {
  const home = homeNamed('occupied');
  const own = ['greet', 'other'].map((name) => ({ mcp_tool_name: name, mcp_tool_code: 'own' }));
  mkdirSync(join(home.MCP_BOX_HOME, 'config'), { recursive: true });
  writeFileSync(fileOf(home.MCP_BOX_HOME), JSON.stringify(own));
  const stored = () => JSON.parse(readFileSync(fileOf(home.MCP_BOX_HOME), 'utf8'));

  const refused = run(['import', '-'], home, backup);
  expect(refused).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('the upload "greet"'),
  });
  expect(stored()).toEqual(own);
  expect(run(['import', '--replace', '-'], home, backup).status).toBe(0);
  expect(stored()).toEqual([entries[0], own[1], ...ODD_ENTRIES]);
});

it.each([
  [
    'a backup that PowerShell redirected',
    () => Buffer.from(`\ufeff${backup.replaceAll('\n', '\r\n')}`, 'utf16le'),
  ],
  ['an mcp-tool.json', () => `\ufeff${JSON.stringify(entries, null, 2)}`],
])('imports %s', (name, contents) => {
  const home = homeNamed(name);
  expect(run(['import', '-'], home, contents()).status).toBe(0);
  expect(JSON.parse(readFileSync(fileOf(home.MCP_BOX_HOME), 'utf8'))).toEqual(entries);
});

it.each([
  ['it is incomplete', () => backup.slice(0, -20)],
  ['line 2 is damaged', () => backup.replace('{"entry"', '{"entry')],
  ['it has format 3, which needs a later MCP Box', () => backup.replace(':2}', ':3}')],
  ['it is neither a backup', () => ''],
])('refuses a backup where %s', (message, contents) => {
  const result = run(['import', '-'], homeNamed('refused'), contents());
  expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect(statSync(join(scratch, 'refused'), { throwIfNoEntry: false })).toBeUndefined();
});
