import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { EgressProxy } from './egress-proxy';

const listen = async () => {
  const server = createServer({ allowHalfOpen: true });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server;
};

/** Both ends of a new connection. */
async function pair(server: Server, signal?: AbortSignal): Promise<[Socket, Socket]> {
  const { port } = server.address() as AddressInfo;
  const near = connect({ host: '127.0.0.1', port, allowHalfOpen: true, signal });
  const [[far]] = await Promise.all([once(server, 'connection'), once(near, 'connect')]);
  return [near.on('error', () => undefined), far];
}

describe.each(['plain TCP', 'a forwarded port'])('a connection by %s', (way) => {
  let inside: Server, outside: Server, proxy: EgressProxy;
  let tool: Socket, client: Socket, upstream: Socket, host: Socket;

  beforeEach(async () => {
    [inside, outside] = [await listen(), await listen()];
    const dial = async (_?: unknown, signal?: AbortSignal) =>
      ([upstream, host] = await pair(outside, signal))[0];
    proxy = new EgressProxy(await listen(), dial, 1);
    if (way === 'plain TCP') {
      const accept = async () => ([tool, client] = await pair(inside))[1];
      await proxy.join(dial, accept, new AbortController().signal);
    } else {
      proxy.forward(inside, { host: 'localhost', port: 1 });
      [tool, client] = await pair(inside);
      await once(client, 'resume');
    }
  });
  afterEach(() => {
    for (const each of [proxy, inside, outside]) each.close();
    for (const each of [tool, host]) each.destroy();
  });

  it('delivers the last bytes to a slow host that has stopped sending', async () => {
    // As when the kernel's buffer is full.
    upstream.cork();
    upstream.end = (() => upstream) as any;
    host.end();
    tool.resume().end('last');
    await once(client, 'close');
    await new Promise(setImmediate);
    Object.getPrototypeOf(upstream).end.call(upstream);
    expect(String(await buffer(host))).toBe('last');
  });

  it("passes on the host's reset", async () => {
    host.resetAndDestroy();
    await expect(buffer(tool)).rejects.toThrow('ECONNRESET');
  });

  it("passes on the tool's reset", async () => {
    tool.resetAndDestroy();
    await expect(buffer(host)).rejects.toThrow('ECONNRESET');
  });
});
