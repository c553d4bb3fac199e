import type { IncomingMessage } from 'node:http';

/** How much of one body is read before moving on to the next. */
const TURN_BYTES = 256 * 1024;

const waiting: IncomingMessage[] = [];

/**
 * Throws away the rest of a refused body, as many clients read no reply until they have sent it all.
 * Left to Node, a thousand such bodies would each be read for megabytes in every turn of the event
 * loop, which accepts only one new connection a turn. So they are read one at a time.
 */
export function discardBody(request: IncomingMessage): void {
  let bytes = TURN_BYTES;
  request.on('data', (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes < TURN_BYTES) return;
    bytes = 0;
    if (waiting.push(request.pause()) === 1) setImmediate(resumeNext);
  });
  // Node takes over a body that nobody has begun to read when the reply is sent.
  request.read(0);
}

function resumeNext(): void {
  waiting.shift()?.resume();
  if (waiting.length > 0) setImmediate(resumeNext);
}
