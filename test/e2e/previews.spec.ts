import { type Box, startBox, textOf } from '../support/box';
import { archiveOf, postArchive } from '../support/projects';

let box: Box;

const tool = (name: string, body = '"hi"') =>
  `import os\n@mcp.tool\ndef ${name}() -> str:\n    return ${body}\n`;
const base64 = (code: string) => Buffer.from(code).toString('base64');
const publish = (token: string, key?: string) =>
  box.api('POST', '/previews/publish', { token }, { key });

/** The last event. */
async function preview(body: object) {
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const init = { method: 'POST', headers, body: JSON.stringify(body) };
  const stream = await (await box.admin('/api/v1/previews', init)).text();
  return JSON.parse(stream.trim().split('data: ').at(-1)!);
}

beforeAll(async () => {
  box = await startBox({ env: { SERVERS_OWN: 'not for a pasted file' } });
});
afterAll(() => box.stop());

it('publishes what was shown, though a second load would declare something else', async () => {
  const code = tool('dice', 'os.environ["KEY"][::-1]').replace(
    '@mcp.tool',
    '@mcp.tool(description=os.urandom(8).hex())',
  );
  const request = { name: 'dice', file: base64(code), secrets: { KEY: 'a-long-value' } };
  const { upload, token } = (await preview(request)).preview;
  expect((await box.must('GET', '/secrets')).total).toBe(0);
  expect((await box.must('GET', '/tools')).total).toBe(0);

  const { key } = await box.must('POST', '/keys', { name: 'other', scopes: ['admin'] });
  expect((await publish(token, key)).status).toBe(409);
  expect((await publish(token.slice(0, -8))).status).toBe(409);
  expect((await publish(token)).body.tools).toEqual(upload.tools);
  expect(textOf(await box.must('POST', '/call/dice', {}))).toBe('eulav-gnol-a');
  expect((await publish(token)).status).toBe(412);
  expect(box.output()).not.toContain('a-long-value');
});

it('stores nothing where a policy, a secret or a name has changed since the preview', async () => {
  const request = { name: 'dice', file: base64(tool('dice')) };
  const { existing } = await preview(request);
  const replacing = (await preview({ ...request, takes_over: existing.etag })).preview;
  await box.setPolicy('dice', { secrets: ['KEY'], network: ['db.lan:5432'] });
  expect((await publish(replacing.token)).status).toBe(412);

  const secrets = { LATE: 'a-long-value' };
  const late = (await preview({ name: 'late', file: base64(tool('late')), secrets })).preview;
  await box.setSecret('LATE', "somebody else's");
  expect((await publish(late.token)).body.error).toContain('The secret LATE was changed');
  await box.must('DELETE', '/secrets/LATE');
  await box.mustAdd('sooner', tool('late'));
  expect((await publish(late.token)).body.error).toContain('taken by the upload "sooner"');
  expect((await box.must('GET', '/secrets')).items).toMatchObject([{ name: 'KEY' }]);
});

it("fills no placeholder from the server's own variables or files", async () => {
  const servers = {
    a: { command: 'uvx', args: ['a'], env: { KEY: '${SERVERS_OWN}', PIN: '${input:my-pin}' } },
    b: { command: 'uvx', args: ['b'], envFile: 'config/admin.key' },
  };
  const text = JSON.stringify({ servers });
  expect((await box.must('POST', '/previews/servers', { text })).servers).toMatchObject([
    { needs: ['SERVERS_OWN', 'MY_PIN'] },
    { reason: expect.stringContaining('envFile') },
  ]);
  const { error } = await preview({ name: 'a', settings: { text, server: 'a' } });
  expect(error).toContain('SERVERS_OWN, which is not set');
});

it('is only for an admin, and takes one source', async () => {
  const { key } = await box.must('POST', '/keys', { name: 'ci', scopes: ['deploy'], tools: ['*'] });
  expect((await box.api('POST', '/previews', { name: 'a', file: '' }, { key })).status).toBe(403);
  expect((await preview({ name: 'a', file: '', upgrade: true })).error).toContain('Give one of');
  expect((await preview({ name: 'a', upgrade: true })).statusCode).toBe(404);
});

it("reads an archive's text files, and no others", async () => {
  const members = [
    { name: 'a.txt', text: 'é' },
    { name: 'b.bin', zeros: 9 },
  ];
  const { source } = (await postArchive(box, archiveOf('zip', members))).body;
  const read = (path: string) => box.api('GET', `/archives/${source.slice(8)}/file?path=${path}`);
  expect((await read('a.txt')).body).toEqual({ text: 'é' });
  expect((await read('b.bin')).body).toEqual({ text: null });
  expect((await read('../c')).status).toBe(404);
});
