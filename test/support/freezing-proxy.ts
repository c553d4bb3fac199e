import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Passes a loopback port on, and can stop the bytes of its connections without closing them. */
export async function startFreezingProxy(target: number) {
  const pairs = new Set<readonly [Socket, Socket]>();
  let holdsNew = false;
  const join = ([near, far]: readonly [Socket, Socket]) => near.pipe(far).pipe(near);
  const frozen = new Set<readonly [Socket, Socket]>();
  const server = createServer((near) => {
    const pair = [near, connect(target, '127.0.0.1')] as const;
    pairs.add(pair);
    // A target that refuses or resets the connection does not look frozen.
    for (const socket of pair) socket.on('error', () => frozen.has(pair) || near.destroy());
    if (holdsNew) frozen.add(pair);
    else join(pair);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    port: (server.address() as AddressInfo).port,
    /** Stops the connections that are open, and with `newToo` those that follow. */
    freeze({ newToo = false } = {}) {
      holdsNew = newToo;
      for (const pair of pairs) {
        for (const socket of pair) socket.unpipe().pause();
        frozen.add(pair);
      }
    },
    thaw() {
      holdsNew = false;
      frozen.forEach(join);
      frozen.clear();
    },
    stop() {
      server.close();
      for (const socket of [...pairs].flat()) socket.destroy();
    },
  };
}
