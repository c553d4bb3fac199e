import { execFileSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, MAIN, startBox, tempDirectory, textOf, toolNames } from '../support/box';
import { type Postgres, sql, startPostgres } from '../support/postgres';

// What released versions have stored. Every later one must open it: add fixtures, and change none.
const fixture = (path: string) => join(__dirname, '..', 'fixtures', path);
const env = {
  MCP_BOX_ENCRYPTION_KEY: 'the-encryption-key-of-the-fixtures',
  MCP_BOX_TOOLSETS: 'tools',
  MCP_BOX_AUDIT_DAYS: '100000',
  MCP_BOX_CALL_LOG_DAYS: '100000',
};

let box: Box, postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterEach(() => box.stop());
afterAll(() => postgres.stop());

const read = (path: string) => readFileSync(fixture(path), 'utf8');

function homeFrom(path: string) {
  const home = tempDirectory();
  cpSync(fixture(path), home, { recursive: true });
  return home;
}

async function databaseFrom(dump: string) {
  const url = await postgres.createDatabase();
  await sql(url, dump);
  return url;
}

function importBackup(input: string, home: string, DATABASE_URL?: string) {
  const options = { cwd: home, env: { MCP_BOX_HOME: home, DATABASE_URL }, input };
  execFileSync(process.execPath, [MAIN, 'import', '-'], { ...options, stdio: 'pipe' });
}

it('opens a file store that has uploads alone', async () => {
  const home = homeFrom('uploads-only/home');
  box = await startBox({ home, env });
  expect(await box.must('GET', '/tools/greet')).toMatchObject({
    status: 'served',
    version: 1,
    owner: 'admin',
  });
  expect(textOf(await box.must('POST', '/call/greet', { who: 'Ann' }))).toBe('你好, Ann');
});

it.each([
  ['a file store', 1, async () => ({ home: homeFrom('with-policies/home'), env })],
  [
    'a database dump',
    1,
    async () => {
      const DATABASE_URL = await databaseFrom(read('with-policies/database.sql'));
      return { env: { ...env, DATABASE_URL } };
    },
  ],
  [
    'a backup',
    0,
    async () => {
      const home = tempDirectory();
      importBackup(read('with-policies/backup.jsonl'), home);
      return { home, env };
    },
  ],
])('opens %s with policies, secrets, keys and history', async (_, calls, restore) => {
  box = await startBox(await restore());
  expect((await box.must('GET', '/tools')).items).toMatchObject([
    { name: 'greet', status: 'served' },
    { name: 'off', status: 'disabled' },
    { name: 'word', status: 'served', version: 2 },
  ]);
  expect(await box.must('GET', '/tools/word/policy')).toMatchObject({
    network: 'none',
    memory: '256MiB',
  });
  expect((await box.must('GET', '/calls?tool=greet')).items).toHaveLength(calls);
  expect((await box.must('GET', '/audit?target=word')).items).toMatchObject([
    { version: 2 },
    { version: 1 },
  ]);

  const key = read('with-policies/issued-key.txt').trim();
  const client = await box.connect('http-2026', { key });
  expect(await toolNames(client)).toEqual(['word']);
  expect(textOf(await client.callTool({ name: 'word' }))).toBe('2 stressed');
  await box.must('POST', '/tools/word/rollback');
  expect(textOf(await client.callTool({ name: 'word' }))).toBe('1 stressed');
});

// test/released/record-stores.ts says what these hold.
describe('what 4a0ec65 stored', () => {
  /** A removed upload is kept for seven days, so the copy says that it was removed just now. */
  const removedNow = (text: string) =>
    text.replace(/(?<="removed_at": ?")[^"]+/g, new Date().toISOString());

  async function fileHome() {
    const home = homeFrom('4a0ec65/file/home');
    const archives = join(home, 'data', 'archives');
    for (const file of readdirSync(archives).map((name) => join(archives, name)))
      writeFileSync(file, removedNow(readFileSync(file, 'utf8')));
    return { home, DATABASE_URL: undefined };
  }

  async function databaseDump() {
    const DATABASE_URL = await databaseFrom(removedNow(read('4a0ec65/postgres/database.sql')));
    return { home: homeFrom('4a0ec65/postgres/home'), DATABASE_URL };
  }

  function backup(DATABASE_URL?: string) {
    const home = tempDirectory();
    // What an operator keeps beside a plain backup.
    for (const path of ['config/admin.key', 'config/encryption.key', 'data/disks'])
      cpSync(fixture(`4a0ec65/file/home/${path}`), join(home, path), { recursive: true });
    importBackup(removedNow(read('4a0ec65/file/backup.jsonl')), home, DATABASE_URL);
    return { home, DATABASE_URL };
  }

  const call = async (tool: string, args = {}, key?: string) =>
    textOf(await box.must('POST', `/call/${tool}`, args, { key }));

  async function expectKeys({ keys, callers }) {
    const get = (path: string, name: string) =>
      box.api('GET', path, undefined, { key: keys[name] });
    for (const [name, caller] of Object.entries(callers))
      expect((await get('/about', name)).body).toMatchObject({ caller });
    expect((await get('/about', 'revoked')).status).toBe(401);
    expect((await get('/about', 'expired')).status).toBe(401);
    const toolsOf = async (key: string) =>
      (await toolNames(await box.connect('http-2026', { key }))).sort();
    expect(await toolsOf(keys.narrow)).toEqual(['own', 'word']);
    expect(await toolsOf(keys.author)).toEqual(['greet', 'own']);
  }

  async function expectToolsToRun({ keys }) {
    // It answers with its version, its secret backwards, and a variable of its policy.
    expect(await call('word', {}, keys.narrow)).toBe('2 stresséd eu');
    expect(await call('own', {}, keys.author)).toBe('own');
    expect(await call('runbook')).toBe('你好, runbook');
    expect(await call('notes', { add: ', tea' })).toBe('milk, 牛奶, tea');
    expect(await call('double', { n: 21 })).toBe('42');
    expect((await box.api('POST', '/call/off', {})).status).toBe(404);
  }

  async function expectHistoryToWork() {
    // The stored rollback went from 3 to 2, so the next goes further back.
    await box.must('POST', '/tools/word/rollback');
    expect(await call('word')).toBe('1 stresséd eu');
    await box.must('POST', '/tools/off/enable');
    expect(await call('off')).toBe('off');
    await box.mustAdd(
      'removed',
      '@mcp.tool\ndef back(): return open("/data/notes/all.txt").read()',
    );
    expect(await call('back')).toBe('kept after removal');
    expect(await box.must('GET', '/tools/removed/policy')).toMatchObject({ timeout: 7 });
    expect((await box.must('GET', '/tools/removed/versions/1')).code).toContain('def removed');
  }

  it.each([
    ['its file home', 'file', true, fileHome],
    ['its database dump', 'postgres', true, databaseDump],
    ['its backup in the file store', 'file', false, async () => backup()],
    [
      'its backup in PostgreSQL',
      'file',
      false,
      async () => backup(await postgres.createDatabase()),
    ],
  ])('opens %s whole', async (_, store, hasCallLog, restore) => {
    const recorded = JSON.parse(read(`4a0ec65/${store}/recorded.json`));
    const { home, DATABASE_URL } = await restore();
    box = await startBox({
      home,
      env: {
        ...env,
        DATABASE_URL,
        MCP_BOX_ENCRYPTION_KEY: undefined,
        MCP_BOX_TOOLSETS: 'tools,llms',
      },
    });

    for (const [path, answer] of Object.entries(recorded.answers)) {
      const expected = hasCallLog || !path.startsWith('/calls') ? answer : { items: [] };
      expect({ [path]: await box.must('GET', path) }).toMatchObject({ [path]: expected });
    }
    await expectKeys(recorded);
    await expectToolsToRun(recorded);
    await expectHistoryToWork();

    // Listing the sources would contact their sites. A removal answers with what was stored.
    const { docsSource } = recorded;
    const removal = await box.must('POST', '/call/llms_remove_source', {
      domain: docsSource.domain,
    });
    expect(removal).toMatchObject({ structuredContent: docsSource });
  });
});
