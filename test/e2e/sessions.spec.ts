import { setTimeout as sleep } from 'node:timers/promises';
import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { initialize, openSession, openStream, rpc, send } from '../support/http';

let box: Box;
afterEach(() => box.stop());

const ping = async (headers: Record<string, string>) =>
  (await send(box.mcpPort, '/mcp', rpc('ping', {}, headers))).status;
const listen = (session: Record<string, string>) =>
  openStream(box.mcpPort, '/mcp', { headers: { ...session, Accept: 'text/event-stream' } });

it('gives a session only to the caller who opened it', async () => {
  box = await startBox();
  const key = { Authorization: `Bearer ${box.adminKey}` };
  const session = await openSession(box.mcpPort, key);
  expect(await ping(session)).toBe(404);
  expect((await send(box.mcpPort, '/mcp', { method: 'DELETE', headers: session })).status).toBe(
    404,
  );
  expect(await ping({ ...session, ...key })).toBe(200);

  const stream = await openStream(box.mcpPort, '/sse', { headers: key });
  const endpoint = await eventually(() => /data: (\S+)/.exec(stream.text)![1]!);
  expect((await send(box.mcpPort, endpoint, rpc('ping'))).status).toBe(404);
  expect((await send(box.mcpPort, endpoint, rpc('ping', {}, key))).status).toBe(202);
});

it('answers 404 for a session that has ended or is from before a restart', async () => {
  box = await startBox();
  const [ended, old] = [await openSession(box.mcpPort), await openSession(box.mcpPort)];
  expect((await send(box.mcpPort, '/mcp', { method: 'DELETE', headers: ended })).status).toBe(200);
  expect(await ping(ended)).toBe(404);

  await box.restart();
  expect(await ping(old)).toBe(404);
  expect((await send(box.mcpPort, '/mcp', initialize(old))).status).toBe(200);
});

it('expires an idle session, but not one with an open stream', async () => {
  box = await startBox({ env: { MCP_BOX_SESSION_TIMEOUT: '1' } });
  const listening = await openSession(box.mcpPort);
  await listen(listening);
  const idle = await openSession(box.mcpPort);
  await sleep(2_000);
  expect([await ping(idle), await ping(listening)]).toEqual([404, 200]);
});

it('makes room by dropping the session idle longest, and never one in use', async () => {
  box = await startBox({ env: { MCP_BOX_MAX_SESSIONS: '2' } });
  const [first, second] = [await openSession(box.mcpPort), await openSession(box.mcpPort)];
  await listen(first);
  const third = await openSession(box.mcpPort);
  expect([await ping(first), await ping(second), await ping(third)]).toEqual([200, 404, 200]);

  await listen(third);
  const refusal = await send(box.mcpPort, '/mcp', initialize());
  expect(refusal).toMatchObject({ status: 503, body: expect.stringContaining('MAX_SESSIONS=2') });
});
