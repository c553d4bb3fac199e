import { once } from 'node:events';
import type { Server as HttpServer } from 'node:http';
import { createServer, type Server } from 'node:net';

const NO_IPV6 = ['EADDRNOTAVAIL', 'EAFNOSUPPORT'];
/** Linux's own limit. With Node's 511, a burst of connections gets some of them reset. */
const BACKLOG = 4096;

const REMEDIES: Record<string, string> = {
  EADDRINUSE: 'the port is in use. Stop what uses it, or choose another with --port',
  EACCES: 'this user may not use that port. Choose another with --port',
  EADDRNOTAVAIL: 'this machine has no such address. Choose another with --host',
  ENOTFOUND: 'no such host is known. Choose another with --host',
};

async function bind(server: Server, host: string, port: number, ignore: string[]): Promise<void> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    if (ignore.includes(code)) return;
    const reason = REMEDIES[code] ?? message;
    throw new Error(`Cannot listen on ${host} port ${port}: ${reason}.`, { cause });
  }
}

/** Binds `localhost` to both loopback addresses, whatever the hosts file says of that name. */
export async function listen(server: HttpServer, host: string, port: number): Promise<void> {
  if (host !== 'localhost') return bind(server, host, port, []);
  await bind(server, '127.0.0.1', port, []);
  const ipv6 = createServer({ allowHalfOpen: true, noDelay: true }, (socket) =>
    server.emit('connection', socket),
  );
  server.once('close', () => ipv6.close());
  await bind(ipv6, '::1', port, NO_IPV6);
}
