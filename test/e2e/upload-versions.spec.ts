import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { sql } from '../support/postgres';

let box: Box;
beforeAll(async () => {
  box = await startBox();
});
afterAll(() => box?.stop());

const code = (name: string, word: string) => `@mcp.tool\ndef ${name}(): return "${word}"\n`;
const put = (name: string, word: string, query = '') =>
  box.must('PUT', `/tools/${name}${query}`, code(name, word));
const rollBack = (name: string) => box.must('POST', `/tools/${name}/rollback`, {});

it('makes no version of the same code, so a rollback goes to the code before', async () => {
  await put('twice', 'old');
  const second = await put('twice', 'new');
  const trail = await box.must('GET', '/audit');
  expect(await put('twice', 'new')).toEqual(second);
  expect(await put('twice', 'new', '?dry_run=true')).toMatchObject({ version: 2 });
  expect(await box.must('GET', '/audit')).toEqual(trail);
  expect(await rollBack('twice')).toMatchObject({ version: 3, code: code('twice', 'old') });
  expect(await put('twice', 'old')).toMatchObject({ version: 3 });
});

it('takes a policy that comes with the same code', async () => {
  await put('closed', 'same');
  const policy = encodeURIComponent('{"network":"none"}');
  expect(await put('closed', 'same', `?policy=${policy}`)).toMatchObject({ version: 1 });
  expect(await box.must('GET', '/tools/closed/policy')).toMatchObject({ network: 'none' });
});

it('publishes what the same code declares this time', async () => {
  const changing = 'import os\n@mcp.tool(description=os.urandom(8).hex())\ndef changing(): ...';
  const first = await box.must('PUT', '/tools/changing', changing);
  const again = await box.must('PUT', '/tools/changing', changing);
  expect(again.version).toBe(1);
  expect(again.tools).not.toEqual(first.tools);
  expect(await box.must('GET', '/catalogue/changing')).toEqual(again.tools[0]);
});

it('rolls back past stored versions that repeat the current one', async () => {
  for (const word of ['old', 'middle', 'new']) await put('repeated', word);
  if (box.env.DATABASE_URL) {
    await sql(
      box.env.DATABASE_URL,
      "UPDATE mcp_box_records SET value = replace(value, 'middle', 'new')",
    );
  } else {
    const directory = join(box.home, 'data', 'archives');
    for (const file of readdirSync(directory).map((name) => join(directory, name))) {
      writeFileSync(file, readFileSync(file, 'utf8').replace('middle', 'new'));
    }
  }
  await box.restart();
  expect(await rollBack('repeated')).toMatchObject({ code: code('repeated', 'old') });
});
