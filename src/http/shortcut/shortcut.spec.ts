import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import type { Exchange } from '../exchange';
import { addShortcut } from './shortcut';

let taken = 0;
let onSlow: (exchange: Exchange) => void;

/** Says all that it knows of the request, some turns later. */
async function echo(exchange: Exchange, body: string) {
  const { method, url, headers } = exchange.req;
  const json = JSON.stringify({ method, url, ...headers, 'content-length': undefined, body });
  for (let turn = 0; turn < 3; turn++) await nextTurn();
  if (url === '/stream') {
    exchange.writeHead(200, { 'Content-Type': 'text/plain' });
    for (const part of [json, '', 'é']) exchange.write(part);
    exchange.end();
  } else {
    exchange.writeHead(400, { 'Content-Length': Buffer.byteLength(json) });
    exchange.end(json);
  }
}

const [plain, shortened] = [0, 1].map(() =>
  createServer((request, response) => {
    text(request).then(
      (body) => echo(response, body),
      () => undefined,
    );
  }),
);
addShortcut(shortened, (exchange, body) => {
  if (exchange.req.url === '/declined') return false;
  taken++;
  if (exchange.req.url === '/slow') onSlow(exchange);
  else void echo(exchange, body.toString());
  return true;
});
beforeAll(() =>
  Promise.all([plain, shortened].map((server) => once(server.listen(0, '127.0.0.1'), 'listening'))),
);
afterAll(() => [plain, shortened].forEach((server) => server.close()));

const post = (url: string, body: string, extra = '') =>
  `POST ${url} HTTP/1.1\r\nHost: a\r\n${extra}Content-Length: ${body.length}\r\n\r\n${body}`;
const LAST = 'GET /last HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n';
const SMUGGLED = post('/smuggled', 'x');

/** Sends the pieces, each some turns after the last, and returns all that comes back. */
async function converse(server: Server, pieces: [text: string, turns: number][]) {
  const { port } = server.address() as AddressInfo;
  const socket = connect({ host: '127.0.0.1', port, noDelay: true });
  await once(socket, 'connect');
  const received = text(socket);
  for (const [piece, turns] of pieces) {
    if (socket.writable) socket.write(piece, 'latin1');
    for (let turn = 0; turn < turns; turn++) await nextTurn();
  }
  return (await received).replaceAll(/Date: .*/g, 'Date');
}

const body = fc.constantFrom('', '{}', '\r\n\r\n', SMUGGLED, 'x'.repeat(20_000));
const url = fc.constantFrom('/whole', '/whole', '/stream', '/declined');
const key = fc.constantFrom('', 'Key: 1\r\n', 'Key: 1\r\n', 'Key: 2\r\n');
const ordinary = fc.oneof(
  fc.tuple(url, body, key).map((parts) => post(...parts)),
  // A header after the length, too.
  fc
    .tuple(body, key)
    .map(([sent, last]) => post('/whole', sent).replace('\r\n\r\n', `\r\n${last}\r\n`)),
);
const unusual = fc.oneof(
  fc
    .constantFrom(
      'Connection: Keep-Alive\r\n',
      'Expect: 100-continue\r\n',
      'A: 1\r\na: 2\r\n',
      'A:1\r\n',
      'A:  1 \r\n',
      'A: \r\n',
      'A: \xe9\r\n',
      'constructor: 1\r\n',
      `A: ${'a'.repeat(9000)}\r\n`,
    )
    .map((header) => post('/whole', SMUGGLED, header)),
  fc.constantFrom(
    `\r\n${post('/whole', '')}`,
    'GET /whole HTTP/1.1\r\nHost: a\r\n\r\n',
    'POST /whole HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n' +
      `${SMUGGLED.length.toString(16)}\r\n${SMUGGLED}\r\n0\r\n\r\n`,
  ),
);

it('answers as Node alone does, however requests are cut up or run together', async () => {
  const sent = fc.record({
    request: fc.oneof({ weight: 6, arbitrary: ordinary }, unusual),
    cut: fc.constantFrom('nowhere', 'nowhere', 'before the body', 'before the body', 'in the head'),
    turns: fc.constantFrom(0, 2, 12, 12, 12),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(sent, { minLength: 2, maxLength: 6 }), async (all) => {
      const pieces = all.flatMap(({ request, cut, turns }): [string, number][] => {
        if (cut === 'nowhere') return [[request, turns]];
        const at = cut === 'in the head' ? 20 : request.indexOf('\r\n\r\n') + 4;
        return [
          [request.slice(0, at), 2],
          [request.slice(at), turns],
        ];
      });
      pieces.push([LAST, 0]);
      const answers = await converse(shortened, pieces);
      expect(answers).toBe(await converse(plain, pieces));
      expect(answers).toContain('"url":"/last"');
    }),
    { seed: 1, numRuns: 400 },
  );
  expect(taken).toBeGreaterThan(40);
});

it.each([
  'Transfer-Encoding: chunked\r\n',
  'Content-Length: 1\r\n',
  'Content-Length : 1\r\n',
  'A: 1\nB: 2\r\n',
  'A: 1\r\n 2\r\n',
])('leaves it to Node to refuse a request with %j', async (header) => {
  const before = taken;
  const answers = await converse(shortened, [
    [post('/whole', ''), 20],
    [post('/doubtful', SMUGGLED, header), 0],
  ]);
  expect(answers).toMatch(/400 Bad Request\r\nConnection: close\r\n\r\n$/);
  expect(taken).toBe(before);
});

describe('behind a request that is under way', () => {
  async function startSlow() {
    const { port } = shortened.address() as AddressInfo;
    const socket = connect({ host: '127.0.0.1', port, noDelay: true });
    socket.on('error', () => undefined).write(post('/whole', ''));
    await once(socket, 'data');
    const started = new Promise<Exchange>((resolve) => (onSlow = resolve));
    socket.write(post('/slow', ''));
    return { socket, exchange: await started };
  }

  it('notices a hang-up, and starts nothing more', async () => {
    const { socket, exchange } = await startSlow();
    const before = taken;
    socket.end(post('/whole', ''));
    await new Promise<void>((resolve) => exchange.on('close', resolve));
    await nextTurn();
    expect(taken).toBe(before);
  });

  it('feeds nothing to a parser that Node has freed', async () => {
    const { socket, exchange } = await startSlow();
    const tunnel = 'CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n';
    for (const piece of [tunnel, 'GET / HTTP/1.1\r\nHost: a\r\n\r\n']) {
      socket.write(piece);
      for (let turn = 0; turn < 5; turn++) await nextTurn();
    }
    const before = taken;
    void echo(exchange, '');
    await new Promise((resolve) => socket.on('close', resolve));
    expect(taken).toBe(before);
  });
});
