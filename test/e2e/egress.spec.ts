import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { Box } from '../support/box';
import { selfSigned } from '../support/certificate';
import { freePortPair } from '../support/ports';
import { addPython } from './sandbox-python';

let box, run, allowed, secure, unlisted, garbled;
let unlistedConnections = 0;
const servers = [];
const tls = selfSigned();

async function listen(server) {
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

async function echo(request, response) {
  const body = await text(request).catch(() => '');
  response.write(`${request.method} ${request.url} `);
  response.end(String(body.length));
}

beforeAll(async () => {
  allowed = await listen(createServer(echo));
  secure = await listen(createTlsServer(tls, echo));
  unlisted = await listen(createServer(echo).on('connection', () => unlistedConnections++));
  garbled = await listen(
    createTcpServer((socket) =>
      socket
        .on('error', () => {})
        .resume()
        .end('HTTP/1.1 001 No\r\n\r\n'),
    ),
  );
  const mcpPort = await freePortPair();
  const listed = [allowed, secure, garbled, mcpPort, mcpPort + 1];
  const env = {
    MCP_BOX_EGRESS_ALLOW: listed.map((port) => `127.0.0.1:${port}`).join(),
    MCP_BOX_WORKER_CONNECTIONS: '8',
  };
  box = new Box(mcpPort, { env });
  await box.start();
  ({ run } = await addPython(box, ['httpx', 'requests']));
});
afterAll(async () => {
  await box.stop();
  for (const server of servers) server.close();
});

const PROXY = 'import socket; proxy = lambda: socket.create_connection(("127.0.0.1", 3128))';

describe.each([
  ['httpx', (url) => `import httpx; result = httpx.get("${url}").raise_for_status().text`],
  [
    'requests',
    (url) => `import requests; r = requests.get("${url}"); r.raise_for_status(); result = r.text`,
  ],
  [
    'urllib',
    (url) => `from urllib.request import urlopen; result = urlopen("${url}").read().decode()`,
  ],
])('%s', (_, get) => {
  it.each(['127.0.0.1', 'localhost'])('reaches a listed server as %s', async (host) => {
    expect(await run(get(`http://${host}:${allowed}/a?b=c`))).toBe('GET /a?b=c 0');
  });

  it.each(['http', 'https'])('is told the setting when %s is refused', async (scheme) => {
    await expect(run(get(`${scheme}://127.0.0.1:${unlisted}/`))).rejects.toThrow(
      `127.0.0.1:${unlisted} is not a public address; to let tools reach it, add it to MCP_BOX_EGRESS_ALLOW`,
    );
    expect(unlistedConnections).toBe(0);
  });
});

it.each([
  ['sized', 'b"x" * 8_000_000'],
  ['chunked', 'iter([b"x" * 1_000_000] * 8)'],
])('passes on a large %s body, or refuses it without hanging', async (_, body) => {
  const post = (port) =>
    run(`import httpx; result = httpx.post("http://127.0.0.1:${port}", content=${body}).text`);
  expect(await post(allowed)).toBe('POST / 8000000');
  expect(await post(unlisted)).toContain('MCP_BOX_EGRESS_ALLOW');
});

it('carries https from end to end', async () => {
  const replies = await run(`
    import httpx, requests, ssl, urllib.request
    with open("ca.pem", "w") as file: file.write(${JSON.stringify(tls.cert)})
    url, context = "https://localhost:${secure}/a", ssl.create_default_context(cafile="ca.pem")
    result = [
        httpx.get(url, verify=context).text,
        requests.get(url, verify="ca.pem").text,
        urllib.request.urlopen(url, context=context).read().decode(),
    ]
  `);
  expect(replies).toEqual(Array(3).fill('GET /a 0'));
});

it('tunnels, with bytes sent early and a half-closed connection', async () => {
  const reply = await run(`
    ${PROXY}
    with proxy() as s:
        s.sendall(b"CONNECT 127.0.0.1:${garbled} HTTP/1.1\\r\\n\\r\\nhello")
        s.shutdown(socket.SHUT_WR)
        result = s.makefile().read()
  `);
  expect(reply).toBe('HTTP/1.1 200 Connection established\n\nHTTP/1.1 001 No\n\n');
});

it('reaches only the listed ports of loopback by plain TCP', async () => {
  const direct = (port) =>
    `import socket; socket.create_connection(("localhost", ${port})).close()`;
  await run(direct(allowed));
  await expect(run(direct(unlisted))).rejects.toThrow(
    new RegExp(`ConnectionRefusedError[^]*127.0.0.1:${unlisted} .* add it to MCP_BOX_EGRESS_ALLOW`),
  );
  expect(unlistedConnections).toBe(0);
});

it("never reaches the Box's own ports, though they are listed", async () => {
  for (const port of [box.mcpPort, box.adminPort]) {
    for (const host of ['localhost', '127.1', '[::ffff:127.0.0.1]']) {
      const code = `from urllib.request import urlopen; urlopen("http://${host}:${port}/healthz")`;
      await expect(run(code)).rejects.toThrow('is a port of MCP Box itself');
    }
  }
});

it('answers malformed requests and responses with an error, and carries on', async () => {
  const statuses = await run(`
    ${PROXY}
    result = []
    for line in [b"\\0\\xff", b"GET / HTTP/1.1", b"CONNECT :: HTTP/1.1", b"GET http://[/ HTTP/1.1",
                 b"GET http://127.0.0.1:${garbled}/ HTTP/1.1", b"GET http://127.0.0.1:${allowed}/ HTTP/1.1"]:
        with proxy() as s:
            s.sendall(line + b"\\r\\n\\r\\n")
            result.append(int(s.makefile().read().split()[1]))
  `);
  expect(statuses).toEqual([400, 400, 400, 400, 502, 200]);
});

it('bounds the connections of a worker, and frees them', async () => {
  const { replies, later } = await run(`
    ${PROXY}
    def tunnel(s):
        s.sendall(b"CONNECT 127.0.0.1:${allowed} HTTP/1.1\\r\\n\\r\\n")
        return s.recv(1000).decode().splitlines()[0]
    held = [proxy() for _ in range(9)]
    result = {"replies": [tunnel(s) for s in held]}
    for s in held: s.close()
    for _ in range(100):
        with proxy() as s:
            result["later"] = tunnel(s)
        if " 200 " in result["later"]: break
        time.sleep(0.05)
  `);
  expect(replies.filter((reply) => reply.includes(' 200 '))).toHaveLength(8);
  expect(replies[8]).toMatch(/429 .*MCP_BOX_WORKER_CONNECTIONS=8/);
  expect(later).toContain(' 200 ');
});
