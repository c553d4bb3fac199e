import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf, toolNames } from '../support/box';

const says = (answer: string, tool = 'says') =>
  `import time\n\n@mcp.tool\ndef ${tool}(wait: float = 0) -> str:\n    """Says ${answer}."""\n    time.sleep(wait)\n    return "${answer}"\n`;

let box: Box, client: Client;
const ask = async (wait = 0) =>
  textOf(await client.callTool({ name: 'says', arguments: { wait } }));

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_TOOLSETS: 'tools' } });
  client = await box.connect();
});
afterAll(() => box.stop());

it('checks a file without storing it', async () => {
  const checked = await box.must('PUT', '/tools/says?dry_run=true', says('one'));
  expect(checked).toMatchObject({
    status: 'checked',
    tools: [{ name: 'says', description: 'Says one.' }],
  });
  expect((await box.api('GET', '/tools/says')).body).toEqual({
    statusCode: 404,
    error: 'There is no upload named "says".',
  });
});

it('adds an upload, and gives it back', async () => {
  const added = await box.api('PUT', '/tools/says', says('one'));
  expect(added).toMatchObject({
    status: 201,
    body: { version: 1, status: 'served', owner: 'admin' },
  });
  const read = await box.api('GET', '/tools/says');
  expect(read.body).toMatchObject({
    code: says('one'),
    requirements: expect.arrayContaining([expect.stringMatching(/^pydantic==/)]),
  });
  expect(read.headers.get('etag')).toBe(added.headers.get('etag'));
});

it('replaces it with no failed call, and lets running calls finish on the old version', async () => {
  const answers = [await ask()];
  const running = ask(3);
  let replaced = false;
  const replacement = box.api('PUT', '/tools/says', says('two')).finally(() => (replaced = true));
  while (!replaced) answers.push(await ask());
  answers.push(await ask());
  expect(await replacement).toMatchObject({ status: 200, body: { version: 2 } });
  expect(answers.join()).toMatch(/^(one,)+(two,)*two$/);
  expect(await running).toBe('one');
});

it('changes nothing for a version that does not load', async () => {
  const { body } = await box.api('PUT', '/tools/says', `${says('three')}\ndef broken(:\n`);
  expect(body).toEqual({ statusCode: 422, line: 9, error: expect.stringContaining('SyntaxError') });
  expect(await ask()).toBe('two');
});

it('lets one of two writers who read the same version through', async () => {
  const headers = { 'If-Match': (await box.must('GET', '/tools/says')).etag };
  const put = () => box.api('PUT', '/tools/says', says('three'), { headers });
  const replies = await Promise.all([put(), put()]);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 412]);
  expect((await box.api('DELETE', '/tools/says', undefined, { headers })).status).toBe(412);
  expect(
    (await box.api('PUT', '/tools/says', says('x'), { headers: { 'If-None-Match': '*' } })).status,
  ).toBe(409);
});

it('rolls back step by step, or to a given version', async () => {
  expect(await box.must('POST', '/tools/says/rollback')).toMatchObject({
    version: 4,
    code: says('two'),
  });
  await box.must('POST', '/tools/says/rollback');
  expect(await ask()).toBe('one');
  expect((await box.api('POST', '/tools/says/rollback')).status).toBe(409);
  expect((await box.api('POST', '/tools/says/rollback', { version: 9 })).status).toBe(404);
  await box.must('POST', '/tools/says/rollback', { version: 3 });
  expect(await ask()).toBe('three');

  const { items } = await box.must('GET', '/tools/says/versions?limit=3');
  expect(items).toMatchObject([
    { version: 6, restored_from: 3, current: true, saved_by: 'admin' },
    { version: 5, restored_from: 1, current: false },
    { version: 4, restored_from: 2 },
  ]);
  expect((await box.must('GET', '/tools/says/versions/2')).code).toBe(says('two'));
});

it('disables and enables, and keeps the names meanwhile', async () => {
  expect((await box.must('POST', '/tools/says/disable')).status).toBe('disabled');
  expect(await toolNames(client)).toEqual([]);
  expect((await box.api('PUT', '/tools/rival', says('rival'))).status).toBe(409);
  expect((await box.must('POST', '/tools/says/enable')).status).toBe('served');
  expect(await ask()).toBe('three');
});

it('pages and searches the list, whatever the names', async () => {
  const odd = `查询/a b?${'é'.repeat(150)}`;
  await box.must('PUT', `/tools/${encodeURIComponent(odd)}`, says('Needle', 'other'));
  const first = await box.must('GET', '/tools?limit=1');
  expect(first).toMatchObject({ items: [{ name: 'says' }], total: 2 });
  const second = await box.must('GET', `/tools?limit=1&cursor=${first.next_cursor}`);
  expect(second).toMatchObject({ items: [{ name: odd }], next_cursor: null });
  expect((await box.must('GET', '/tools?q=needle')).items).toMatchObject([{ name: odd }]);
  expect((await box.api('GET', '/tools?limit=0')).status).toBe(400);
});

it("keeps a caller with no key from reading or replacing the admin's code", async () => {
  const keyless = { key: null };
  expect((await box.must('GET', '/tools', undefined, keyless)).items).toEqual([]);
  expect((await box.api('GET', '/tools/says', undefined, keyless)).status).toBe(404);
  expect((await box.api('PUT', '/tools/says', says('mine'), keyless)).status).toBe(409);
});

it('removes it', async () => {
  expect((await box.api('DELETE', '/tools/says')).status).toBe(204);
  expect((await box.api('DELETE', '/tools/says')).status).toBe(404);
  expect(await toolNames(client)).toEqual(['other']);
});
