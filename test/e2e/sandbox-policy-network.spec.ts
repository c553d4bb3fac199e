import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { Box } from '../support/box';
import { eventually } from '../support/eventually';
import { freePortPair } from '../support/ports';
import { startPostgres } from '../support/postgres';
import { addPython } from './sandbox-python';

let box, run, web, greeter;
let requests = 0;
const servers = [];

async function listen(server) {
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

beforeAll(async () => {
  web = await listen(createServer((_, response) => response.end(`page ${++requests}`)));
  greeter = await listen(
    createTcpServer((socket) => {
      socket.on('error', () => {}).write('hello ');
      socket.pipe(socket);
    }),
  );
  box = new Box(await freePortPair(), { env: { MCP_BOX_EGRESS_ALLOW: `127.0.0.1:${web}` } });
  await box.start();
  ({ run } = await addPython(box, ['psycopg[binary]']));
});
afterAll(async () => {
  await box.stop();
  for (const server of servers) server.close();
});

const allow = (network) => box.setPolicy('python', { network });
const get = (url) =>
  run(`from urllib.request import urlopen; result = urlopen("${url}").read().decode()`);
const talk = (host, port) =>
  run(`
    import socket
    with socket.create_connection(("${host}", ${port})) as s:
        result = s.recv(6).decode()
        s.sendall(b"there")
        s.shutdown(socket.SHUT_WR)
        result += s.makefile().read()
  `);

it('reaches nothing under "none", whatever the server allows', async () => {
  expect(await get(`http://127.0.0.1:${web}/`)).toBe('page 1');
  await allow('none');
  await expect(get(`http://127.0.0.1:${web}/`)).rejects.toThrow('policy has "network": "none"');
  await expect(talk('127.0.0.1', web)).rejects.toThrow('ConnectionRefusedError');
  expect(requests).toBe(1);
});

it('reaches what is listed, by plain TCP and through the proxy, and nothing else', async () => {
  await allow([`localhost:${greeter}`, `localhost:${web}`, `127.0.0.1:${box.adminPort}`]);
  expect(await talk('localhost', greeter)).toBe('hello there');
  expect(await get(`http://localhost:${web}/`)).toMatch(/^page/);
  await expect(get(`http://127.0.0.1:${web}/`)).rejects.toThrow(
    `127.0.0.1:${web} is not in the "network" list of this upload's policy`,
  );

  await expect(talk('127.0.0.1', box.adminPort)).rejects.toThrow('ConnectionResetError');
  await eventually(() => expect(box.output()).toContain('is a port of MCP Box itself'));
  await expect(get(`http://127.0.0.1:${box.adminPort}/healthz`)).rejects.toThrow('MCP Box itself');
});

it('keeps a wildcard to public addresses', async () => {
  await allow(['*', `*:${web}`]);
  await expect(get(`http://localhost:${web}/`)).rejects.toThrow(
    'is not a public address; to let tools reach it, add it to the "network" list',
  );
  await expect(talk('127.0.0.1', web)).rejects.toThrow('ConnectionRefusedError');
});

it('opens listed loopback ports inside the sandbox, which holds no capability', async () => {
  await allow(['localhost:25', '10.0.0.5:443', '127.0.0.1:3128']);
  const { listening, capabilities } = await run(`
    import socket
    sockets = [line.split() for line in open("/proc/net/tcp")]
    places = [s[1].split(":") for s in sockets if s[3] == "0A"]
    result = {
        "listening": sorted(f"{socket.inet_ntoa(bytes.fromhex(a)[::-1])}:{int(p, 16)}" for a, p in places),
        "capabilities": [line.split()[1] for line in open("/proc/1/status") if line.startswith("CapPrm")],
    }
  `);
  expect(listening).toEqual(['127.0.0.1:25', '127.0.0.1:3128', '127.0.0.1:3129']);
  expect(capabilities).toEqual(['0000000000000000']);
});

it('lets psycopg, whose C library knows no proxy, reach PostgreSQL', async () => {
  const postgres = await startPostgres();
  try {
    await box.setSecret('DATABASE', postgres.url);
    const network = [`127.0.0.1:${postgres.port}`];
    await box.setPolicy('python', { network, secrets: ['DATABASE'] });
    const rows = await run(`
      import psycopg
      with psycopg.connect(os.environ["DATABASE"]) as database:
          result = database.execute("SELECT 6 * 7, length(repeat('x', 1000000))").fetchall()
    `);
    expect(rows).toEqual([[42, 1000000]]);
  } finally {
    await postgres.stop();
  }
});
