import { newToken } from '../../src/console/link-token';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';

let box: Box;

const sessions = async () =>
  (await box.must('GET', '/keys')).items.filter(({ name }) => name === 'console');
const newLink = async (as = {}) =>
  (await box.must('POST', '/console-links', undefined, as)).path.split('=')[1];
const redeem = (token) => box.api('POST', '/console-sessions', { token }, { key: null });

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_AUTH: 'required' } });
});
afterAll(() => box.stop());

it('removes expired sessions at the next sign-in, and gives no link to an author', async () => {
  await box.must('POST', '/keys', { name: 'console', scopes: ['admin'], expires_in: 1 });
  await eventually(async () =>
    expect(Date.parse((await sessions()).at(-1).expires_at)).toBeLessThan(Date.now()),
  );
  const token = await newLink();
  const tries = await Promise.all([1, 2].map(() => redeem(token)));
  expect(tries.map(({ status }) => status).sort()).toEqual([201, 403]);
  expect((await sessions()).map(({ id }) => id)).toEqual(
    tries.flatMap(({ body }) => body.id ?? []),
  );

  const old = newToken({ expiresAt: Date.now() - 1, madeBy: 'admin' }, box.adminKey);
  expect((await redeem(old)).body.error).toContain('minutes old');
  const { key } = await box.must('POST', '/keys', {
    name: 'writer',
    tools: ['*'],
    scopes: ['author'],
  });
  expect((await box.api('POST', '/console-links', undefined, { key })).status).toBe(403);
});

it('refuses a link whose key has been revoked', async () => {
  const { id, key } = await box.must('POST', '/keys', { name: 'deputy', scopes: ['admin'] });
  const [early, late] = [await newLink({ key }), await newLink({ key })];
  expect((await redeem(early)).status).toBe(201);
  await box.must('DELETE', `/keys/${id}`);
  expect(await redeem(late)).toMatchObject({
    status: 403,
    body: { error: expect.stringContaining('no longer valid') },
  });
});

it('serves its own files alone, under a policy that allows nothing inline', async () => {
  const policy = (await box.admin('/')).headers.get('content-security-policy');
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toContain('unsafe');
  expect((await box.admin('/assets/..%2Fpage.js')).status).toBe(404);
  const etag = (await box.admin('/assets/style.css')).headers.get('etag')!;
  expect(
    (await box.admin('/assets/style.css', { headers: { 'If-None-Match': etag } })).status,
  ).toBe(304);
});
