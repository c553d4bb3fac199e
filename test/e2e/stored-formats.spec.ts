import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync } from 'node:fs';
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

let box: Box, postgres: Postgres | undefined;
afterEach(() => box.stop());
afterAll(() => postgres?.stop());

function homeFrom(path: string) {
  const home = tempDirectory();
  cpSync(fixture(path), home, { recursive: true });
  return home;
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
      postgres = await startPostgres();
      const DATABASE_URL = await postgres.createDatabase();
      await sql(DATABASE_URL, readFileSync(fixture('with-policies/database.sql'), 'utf8'));
      return { env: { ...env, DATABASE_URL } };
    },
  ],
  [
    'a backup',
    0,
    async () => {
      const home = tempDirectory();
      const options = { cwd: home, env: { MCP_BOX_HOME: home }, stdio: 'pipe' as const };
      execFileSync(
        process.execPath,
        [MAIN, 'import', fixture('with-policies/backup.jsonl')],
        options,
      );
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

  const key = readFileSync(fixture('with-policies/issued-key.txt'), 'utf8').trim();
  const client = await box.connect('http-2026', { key });
  expect(await toolNames(client)).toEqual(['word']);
  expect(textOf(await client.callTool({ name: 'word' }))).toBe('2 stressed');
  await box.must('POST', '/tools/word/rollback');
  expect(textOf(await client.callTool({ name: 'word' }))).toBe('1 stressed');
});
