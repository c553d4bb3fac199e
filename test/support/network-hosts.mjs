// The hosts of a test network, run inside its namespace: network-hosts.mjs DIRECTORY PORT...
// Prints a line for each thing that a host sees, and ends when stdin closes.
import { createSocket } from 'node:dgram';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { URL } from 'node:url';
import dnsPacket from 'dns-packet';

const [directory, ...boxPorts] = process.argv.slice(2);
const RECORDS = {
  'web.example': { A: ['11.22.33.1'] },
  'alias.example': { A: ['11.22.33.1'] },
  'six.example': { AAAA: ['2a00:1122::1'] },
  'db.lan': { A: ['10.9.0.2'] },
  'mixed.example': { A: ['10.9.0.2', '11.22.33.1'] },
  'home.example': { A: ['127.0.0.1'] },
  'mail.example': {
    MX: ['web.example', 'db.lan'].map((exchange) => ({ preference: 10, exchange })),
    SRV: [{ target: 'web.example', port: 7, priority: 1, weight: 2 }],
    TXT: [['hello']],
  },
};

const names = createSocket('udp4').on('message', (bytes, { address, port }) => {
  const { id, questions } = dnsPacket.decode(bytes);
  const [{ name, type }] = questions;
  console.log(`dns ${name}`);
  const answers = (RECORDS[name]?.[type] ?? []).map((data) => ({ name, type, data }));
  const flags = dnsPacket.RECURSION_AVAILABLE | (RECORDS[name] ? 0 : 3);
  names.send(dnsPacket.encode({ type: 'response', id, flags, questions, answers }), port, address);
});

function join(one, other) {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ]) {
    from.on('error', () => to.destroy()).pipe(to);
  }
}

const page = ({ headers, url }, response) => response.end(`${headers.host}${url}`);
const greeter = createTcpServer({ allowHalfOpen: true }, (socket) => {
  console.log(`tcp ${socket.localAddress.replace('::ffff:', '')}`);
  socket.on('error', () => {}).write('hello ');
  socket.pipe(socket);
});

// Its user is me:p@ss. It alone knows outside.example, and like Squid it opens no tunnel to port 80.
const proxied = (host) => (host === 'outside.example' ? '11.22.33.1' : host);
const isKnown = ({ headers }) => headers['proxy-authorization'] === 'Basic bWU6cEBzcw==';
const proxy = createServer((message, response) => {
  console.log(`proxy ${message.method} ${message.url}`);
  if (!isKnown(message)) return response.writeHead(407).end();
  const { hostname, pathname } = new URL(message.url);
  const options = { host: proxied(hostname), path: pathname, headers: message.headers };
  request(options, (answer) => answer.pipe(response)).end();
}).on('connect', (message, client) => {
  console.log(`proxy CONNECT ${message.url}`);
  const [host, port] = message.url.split(':');
  if (!isKnown(message) || port === '80') return client.end('HTTP/1.1 403 Not here\r\n\r\n');
  client.write('HTTP/1.1 200 OK\r\n\r\n');
  join(client, connect({ host: proxied(host), port, allowHalfOpen: true }));
});

const pem = readFileSync(`${directory}/tls.pem`);
const listening = (server, ...place) => new Promise((done) => server.listen(...place, done));
await Promise.all([
  new Promise((done) => names.bind(53, '127.0.0.1', done)),
  listening(createServer(page), 80),
  listening(createTlsServer({ key: pem, cert: pem }, page), 443),
  listening(greeter, 7),
  listening(proxy, 3128, '10.9.0.3'),
  ...boxPorts.map((port) =>
    listening(
      createTcpServer((socket) => join(socket, connect(port, '127.0.0.1'))),
      `${directory}/${port}`,
    ),
  ),
]);
console.log('ready');
process.stdin.resume().on('end', () => process.exit());
