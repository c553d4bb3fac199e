import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import { TLSSocket } from 'node:tls';

/** A tool that closed a tunnel looks like one that only stopped sending, until data arrives. */
const HALF_CLOSED_IDLE_MS = 30_000;

/** Copies bytes both ways. Resolves once both sockets are done with, and never rejects. */
export async function splice(client: Socket, upstream: Socket): Promise<void> {
  const giveUpWhenIdle = (): unknown =>
    upstream.setTimeout(HALF_CLOSED_IDLE_MS, () => [client, upstream].forEach(reset));
  finished(client, { writable: false }).then(giveUpWhenIdle, () => undefined);
  await Promise.all([copy(client, upstream), copy(upstream, client)]);
}

async function copy(from: Socket, to: Socket): Promise<void> {
  from.pipe(to);
  await finished(from).catch(() => (from.readableEnded ? to.destroySoon() : reset(to)));
}

/** After a normal close, a truncated transfer would look complete. */
function reset(socket: Socket): void {
  // Node cannot reset TLS, and leaks a socket that is reset while it sends its FIN.
  const isShutDown = socket.writableEnded && socket.writableLength === 0;
  if (socket.destroyed || isShutDown || socket instanceof TLSSocket) socket.destroy();
  else socket.resetAndDestroy();
}
