import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { type Postgres, sql, startPostgres } from '../support/postgres';

const ECHO = '# café\n@mcp.tool\ndef echo(text: str) -> str:\n    return text\n';

let postgres: Postgres, url: string, box: Box;

beforeAll(async () => {
  postgres = await startPostgres();
  url = await postgres.createDatabase('LATIN1');
  box = await startBox({ env: { DATABASE_URL: url } });
  await box.mustAdd('echo', ECHO);
});

afterAll(async () => {
  await box.stop();
  await postgres.stop();
});

async function echo(...texts: string[]) {
  const client = await box.connect();
  const results = texts.map((text) => client.callTool({ name: 'echo', arguments: { text } }));
  expect((await Promise.all(results)).map(textOf)).toEqual(texts);
}

async function logged() {
  const { items } = await box.must('GET', '/calls?tool=echo');
  return items.map((entry) => entry.arguments.text);
}

it('names the encoding and its effect at the start', async () => {
  await eventually(() => expect(box.output()).toMatch(/WARN.*encoding is LATIN1.*refused/));
});

it('logs calls whole, whatever their characters', async () => {
  await echo('你好 😀', 'café', 'plain');
  expect((await logged()).sort()).toEqual(['café', 'plain', '你好 😀']);
});

it('finds a call by a name that the encoding lacks', async () => {
  const client = await box.connect();
  await expect(client.callTool({ name: '工具' })).rejects.toThrow();
  const { items } = await box.must('GET', `/calls?tool=${encodeURIComponent('工具')}`);
  expect(items).toMatchObject([{ tool: '工具' }]);
});

it('refuses an upload that the encoding cannot hold, and names the remedy', async () => {
  expect(await box.add('chinese', ECHO.replace('café', '你好').replace('echo', 'other'))).toEqual({
    result: 2,
    error: expect.stringMatching(/no equivalent in encoding "LATIN1".*UTF8 database/),
  });
  expect(await sql(url, 'SELECT id FROM agents_mcp_box')).toEqual([{ id: 'echo' }]);
});

it('drops and counts an entry that the database refuses, and logs the others', async () => {
  await sql(url, "ALTER TABLE mcp_box_journal ADD CHECK (entry NOT LIKE '%forbidden%')");
  await echo('before', 'forbidden', 'after');
  await echo('later');
  expect(await logged()).toEqual(expect.arrayContaining(['before', 'after', 'later']));
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const metrics = await (await box.admin('/metrics', { headers })).text();
  expect(metrics).toMatch(/^mcp_box_calls_unrecorded_total 1$/m);
});
