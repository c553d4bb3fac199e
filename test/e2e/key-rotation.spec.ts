import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { addRevealer, keyIn, openedBy, revealed, runBeside } from '../support/encryption';
import { eventually } from '../support/eventually';
import { type Postgres, sql, startPostgres } from '../support/postgres';

const NEW_KEY = 'n'.repeat(32);
const ROTATE = ['rotate-encryption-key', '--wait', '60'];

let postgres: Postgres, withFile: Box, withVariable: Box, oldKey: string;

beforeAll(async () => {
  postgres = await startPostgres();
  const env = { DATABASE_URL: postgres.url, MCP_BOX_TOOLSETS: 'tools' };
  withFile = await startBox({ env });
  oldKey = keyIn(withFile.home)!;
  withVariable = await startBox({ env: { ...env, MCP_BOX_ENCRYPTION_KEY: oldKey } });
  await withFile.setSecret('TOKEN', 'first-value');
  await addRevealer(withFile, ['TOKEN']);
});

afterAll(async () => {
  await Promise.all([withFile.stop(), withVariable.stop()]);
  await postgres.stop();
});

it('makes up no key that it could not keep', async () => {
  expect(await runBeside(withVariable, ROTATE)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('with MCP_BOX_NEW_ENCRYPTION_KEY set'),
  });
});

it('rotates under running replicas, and keeps the secrets that are written meanwhile', async () => {
  await runBeside(withFile, ['export', 'old.jsonl']);
  const secrets: Record<string, string> = { TOKEN: 'first-value' };
  let result: Awaited<ReturnType<typeof runBeside>> | undefined;
  void runBeside(withVariable, ROTATE, { MCP_BOX_NEW_ENCRYPTION_KEY: NEW_KEY }).then(
    (done) => (result = done),
  );
  for (let count = 0; !result; count++) {
    const name = `DURING_${count % 8}`;
    await [withFile, withVariable][count % 2]!.setSecret(name, (secrets[name] = `value-${count}`));
  }

  expect(result).toMatchObject({ status: 0, stderr: '' });
  expect(result.stdout).toContain(`process ${withFile.pid} has the new key, and keeps it`);
  expect(result.stdout).toContain(
    `process ${withVariable.pid} uses the new key, but must be given`,
  );
  expect(await openedBy(withFile, NEW_KEY)).toEqual(secrets);
  expect(await openedBy(withFile, oldKey)).toEqual({});
  await eventually(() => expect(keyIn(withFile.home)).toBe(NEW_KEY));
  await withFile.setSecret('TOKEN', 'second-value');
  await eventually(async () => expect(await revealed(withVariable)).toEqual(['second-value']));

  const rows = 'SELECT value FROM mcp_box_state UNION ALL SELECT value FROM mcp_box_records';
  const shown = [await sql(postgres.url, rows), result, withFile.output(), withVariable.output()];
  for (const key of [oldKey, NEW_KEY]) expect(JSON.stringify(shown)).not.toContain(key);
  expect((await withFile.must('GET', '/audit?action=store.rotate_key')).items).toHaveLength(1);
});

it('imports an older backup under the new key, once it has the old one', async () => {
  const command = ['import', '--replace', join(withFile.home, 'old.jsonl')];
  const env = { MCP_BOX_ENCRYPTION_KEY: NEW_KEY };
  expect((await runBeside(withVariable, command, env)).stderr).toContain('with --old-key-file');
  writeFileSync(join(withVariable.home, 'old.key'), `${oldKey}\n`);
  await runBeside(withVariable, [...command, '--old-key-file', 'old.key'], env);
  expect(await openedBy(withFile, NEW_KEY)).toMatchObject({ TOKEN: 'first-value' });
  // The replica with a key file has kept the old key.
  expect((await runBeside(withFile, command)).stderr).toContain('Added: 0. Replaced: 0.');
});

it('does not start with the old key', async () => {
  await expect(withVariable.restart()).rejects.toThrow(
    'The encryption key in MCP_BOX_ENCRYPTION_KEY was replaced by rotate-encryption-key',
  );
});
