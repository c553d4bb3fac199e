import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { openStream } from '../support/http';

let box: Box;
let replica: Box;

const issue = (name: string, terms = {}) =>
  box.must('POST', '/keys', { name, scopes: ['admin'], ...terms });
const linkBy = async (key: string) =>
  (await box.must('POST', '/console-links', undefined, { key })).path.split('=')[1];
const redeem = (token: string) => box.api('POST', '/console-sessions', { token }, { key: null });
const signIn = async (key: string) => (await redeem(await linkBy(key))).body;
const statusOf = async ({ key }, on = box) =>
  (await on.api('GET', '/keys', undefined, { key })).status;
const tail = ({ key }, on = box) =>
  openStream(on.adminPort, '/api/v1/calls/tail', { headers: { Authorization: `Bearer ${key}` } });

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_AUTH: 'required' } });
  replica = await startBox({ home: box.home, env: box.env });
});
afterAll(async () => {
  await replica.kill();
  await box.stop();
});

it('ends sessions, their links and their streams with the revoked key, on every replica', async () => {
  const [ada, bob] = [await issue('ada'), await issue('bob')];
  const session = await signIn(ada.key);
  const second = await signIn(session.key);
  const bobs = await signIn(bob.key);
  const link = await linkBy(second.key);
  const streams = [await tail(session), await tail(second, replica)];
  try {
    expect(streams).toMatchObject([{ status: 200 }, { status: 200 }]);
    await box.must('DELETE', `/keys/${ada.id}`);
    expect([await statusOf(session), await statusOf(second)]).toEqual([401, 401]);
    await eventually(() => expect(streams).toMatchObject([{ ended: true }, { ended: true }]));
  } finally {
    for (const stream of streams) stream.close();
  }
  expect([await statusOf(session, replica), await statusOf(bobs, replica)]).toEqual([401, 200]);
  expect((await redeem(link)).status).toBe(403);
  expect((await box.must('GET', '/keys')).items.map(({ id }) => id)).toEqual([bob.id, bobs.id]);
});

it('gives a session no more time and no more calls than its key has', async () => {
  const brief = await issue('brief', { expires_in: 3, rate_limit: 7 });
  const session = await signIn(brief.key);
  expect(session).toMatchObject({ expires_at: brief.expires_at, rate_limit: 7 });
  const stream = await tail(session);
  await eventually(() => expect(stream.ended).toBe(true));
  expect(await statusOf(session)).toBe(401);
});

it('does not let a session renew itself', async () => {
  const session = await signIn(box.adminKey);
  expect((await signIn(session.key)).expires_at).toBe(session.expires_at);
});

it('names the key behind each session in the trail, the versions and the call log', async () => {
  const people = [await issue('cleo'), await issue('dev')];
  for (const { name, key: own } of people) {
    const { key } = await signIn((await signIn(own)).key);
    await box.must('PUT', '/tools/hi', `@mcp.tool\ndef hi(): return "${name}"\n`, { key });
    await box.must('POST', '/call/hi', {}, { key });
  }
  const named = people
    .map(({ id, name }) => ({ caller: id, caller_name: `${name} (console)` }))
    .reverse();
  expect((await box.must('GET', '/audit?target=hi')).items).toMatchObject(named);
  expect((await box.must('GET', '/calls')).items).toMatchObject(named);
  const versions = JSON.stringify(await box.must('GET', '/tools/hi/versions'));
  for (const { id } of people) expect(versions).toContain(id);
});

it("ends the admin key's sessions when it changes, and no others", async () => {
  const session = await signIn(box.adminKey);
  const sessions = [session, await signIn(session.key), await signIn((await issue('eve')).key)];
  const link = await linkBy(box.adminKey);
  expect(await statusOf(session, replica)).toBe(200);
  rmSync(join(box.home, 'config', 'admin.key'));
  await box.restart();
  expect(await Promise.all(sessions.map((each) => statusOf(each)))).toEqual([401, 401, 200]);
  expect((await redeem(link)).status).toBe(403);
});
