import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

function isFree(port: number) {
  return new Promise<boolean>((resolve) => {
    const server = createServer().once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}

/** A free port whose successor is free too, below the range that outgoing connections take. */
export async function freePortPair() {
  for (;;) {
    // fetch refuses some ports, of which 10080 is the highest.
    const port = randomInt(5_050, 16_000) * 2;
    if ((await isFree(port)) && (await isFree(port + 1))) return port;
  }
}
