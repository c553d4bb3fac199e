import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { startSilentPorts } from '../../test/support/silent-port';

export interface Listeners {
  readonly answering: number[];
  /** Ports on which a connection is neither completed nor refused. */
  readonly silent: number[];
  close(): Promise<void>;
}

/** `count` loopback ports of each kind. */
export async function startListeners(count: number): Promise<Listeners> {
  const silent = await startSilentPorts(count);
  const servers = Array.from({ length: count }, () =>
    createServer((socket) => socket.on('error', () => undefined).resume()).listen(0, '127.0.0.1'),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  return {
    answering: servers.map((server) => (server.address() as AddressInfo).port),
    silent: silent.ports,
    close: () => {
      for (const server of servers) server.close();
      return silent.stop();
    },
  };
}
