import { once } from 'node:events';
import { connect } from 'node:net';
import { type Box, startBox } from '../support/box';

let box: Box;
beforeEach(async () => (box = await startBox({ env: { MCP_BOX_SHUTDOWN_TIMEOUT: '600' } })));
afterEach(async () => {
  await box.kill('SIGKILL');
  await box.stop();
});

it('exits on SIGTERM while the call log and the audit trail are followed', async () => {
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const streams = await Promise.all(
    ['calls', 'audit'].map((name) => box.admin(`/api/v1/${name}/tail`, { headers })),
  );
  expect(streams.map(({ status }) => status)).toEqual([200, 200]);
  const reading = Promise.allSettled(streams.map((stream) => stream.text()));
  expect(await box.kill('SIGTERM')).toBe(0);
  await reading;
});

it('exits on SIGTERM while clients of both ports have sent nothing, or half a request', async () => {
  const head = `Host: localhost\r\nAuthorization: Bearer ${box.adminKey}\r\nContent-Type: application/json\r\n`;
  for (const [port, path] of [
    [box.mcpPort, '/mcp'],
    [box.adminPort, '/api/v1/keys'],
  ] as const) {
    const start = `POST ${path} HTTP/1.1\r\n${head}`;
    for (const text of ['', start, `${start}Content-Length: 100\r\n\r\n{`]) {
      const socket = connect(port, '127.0.0.1').on('error', () => undefined);
      await once(socket, 'connect');
      socket.resume().write(text);
    }
  }
  await box.admin('/healthz');
  expect(await box.kill('SIGTERM')).toBe(0);
});
