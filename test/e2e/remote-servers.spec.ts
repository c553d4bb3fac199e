import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, tempDirectory, textOf } from '../support/box';
import { selfSigned } from '../support/certificate';
import { eventually } from '../support/eventually';
import {
  type Handler,
  listen,
  type Remote,
  type RemoteOptions,
  startRemote,
} from '../support/remote-server';

const SECRET = 'vendor key/9f3a+77';
const tls = selfSigned();

let box: Box;
let servers: { stop(): void }[] = [];

beforeAll(async () => {
  const home = tempDirectory();
  writeFileSync(join(home, 'ca.pem'), tls.cert);
  const env = {
    SSL_CERT_FILE: join(home, 'ca.pem'),
    MCP_BOX_MAX_RESULT: '64KiB',
    MCP_BOX_REMOTE_CONNECT_TIMEOUT: '4',
    MCP_BOX_MAX_REMOTE_SESSIONS: '3',
  };
  box = await startBox({ home, env });
  await box.setSecret('VENDOR_KEY', `${SECRET}\n`);
});
afterEach(async () => {
  await box.api('DELETE', '/tools/vendor?purge=true');
  servers.forEach((server) => server.stop());
  servers = [];
});
afterAll(() => box.stop());

async function remoteWith(options?: RemoteOptions) {
  const remote = await startRemote(options);
  servers.push(remote);
  return remote;
}

async function serverWith(handler: Handler) {
  const server = await listen(handler);
  servers.push(server);
  return { ...server, url: `${server.origin}/mcp` };
}

function put(remote: { url: string; host: string }, { policy, ...rest }: any = {}, query = '') {
  const request = { source: remote.url, policy: { network: [remote.host], ...policy }, ...rest };
  return box.putSource('vendor', request, query);
}

async function add(...request: Parameters<typeof put>) {
  const { status, body } = await put(...request);
  if (status >= 300) throw new Error(body.error);
  return body;
}

async function refusal(...request: Parameters<typeof put>) {
  const { status, body } = await put(...request);
  expect(Math.floor(status / 100)).toBe(4);
  return body.error;
}

async function connect(name = 'Ada', key = box.adminKey, transport = 'http-session') {
  const capabilities = { elicitation: {}, sampling: {} };
  const client = await box.connect(transport as 'http-session', { key, capabilities });
  const logs: unknown[] = [];
  client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name } }));
  client.setRequestHandler('sampling/createMessage', () => ({
    model: 'test',
    role: 'assistant',
    content: { type: 'text', text: 'sampled' },
  }));
  client.setNotificationHandler('notifications/message', ({ params }) => {
    logs.push(params.data);
  });
  return Object.assign(client, { logs });
}

const newKey = (name: string) => box.must('POST', '/keys', { name, tools: ['*'] });
const say = async (client: Client, name: string, args = {}) =>
  textOf(await client.callTool({ name, arguments: args }));
const warnings = async () => ((await box.must('GET', '/tools/vendor')).warnings ?? []).join('\n');

/** Answers tool calls in the place of the remote server. */
function onCall(remote: Remote, answer: (response: Parameters<Handler>[1], id: number) => unknown) {
  remote.intercept = (_, response, body) => {
    if (body?.method !== 'tools/call') return false;
    answer(response, body.id);
    return true;
  };
}

describe('passing through', () => {
  test.each<RemoteOptions>([
    { transport: 'modern', revision: '2026-07-28' },
    { transport: 'session', revision: '2025-11-25', tls },
    { transport: 'session', revision: '2025-06-18' },
    { transport: 'session', revision: '2025-03-26' },
    { transport: 'sse', revision: '2024-11-05' },
  ])('everything works on $transport $revision', async (options) => {
    const remote = await remoteWith(options);
    await add(remote, { prefix: 'v_' });
    const client = await connect();

    const echoed = await client.callTool({ name: 'v_echo', arguments: { text: 'héllo' } });
    expect(echoed).toEqual({ content: [{ type: 'text', text: 'héllo' }] });
    const version = remote.calls()[0]?.headers['mcp-protocol-version'];
    expect(version).toBe(options.revision);
    const { contents } = await client.readResource({ uri: 'vendor://items/7' });
    expect(contents).toMatchObject([{ text: 'Read vendor://items/7' }]);
    const { messages } = await client.getPrompt({ name: 'v_intro', arguments: { topic: 'tea' } });
    expect(messages).toMatchObject([{ content: { text: 'tea' } }]);
    const ref = { type: 'ref/prompt', name: 'v_intro' } as const;
    const { completion } = await client.complete({ ref, argument: { name: 'topic', value: 'ap' } });
    expect(completion.values).toEqual(['apple']);

    const onprogress = jest.fn();
    await client.callTool({ name: 'v_chatty', arguments: { text: 'busy' } }, { onprogress });
    expect(onprogress.mock.calls).toMatchObject([[{ progress: 1, total: 2 }]]);
    expect(client.logs).toEqual(['busy']);
    expect(await say(client, 'v_ask')).toBe('Hello, Ada');
    expect(await say(client, 'v_sample')).toBe('sampled');
    expect(await say(await connect('Bo', box.adminKey, 'http-2026'), 'v_ask')).toBe('Hello, Bo');

    const cancel = new AbortController();
    const waiting = client.callTool({ name: 'v_wait' }, { signal: cancel.signal });
    await eventually(() => expect(remote.waiting).toBe(1));
    cancel.abort();
    await expect(waiting).rejects.toThrow();
    await eventually(() => expect(remote.waiting).toBe(0));
  });

  test('a stateless server that answers in JSON works', async () => {
    await add(await remoteWith({ transport: 'stateless' }));
    expect(await say(await connect(), 'echo', { text: 'hi' })).toBe('hi');
  });

  test('a server that keeps sessions is not asked for 2026-07-28, unless a header says so', async () => {
    const remote = await remoteWith();
    const methods = () => remote.requests.map(({ body }) => body?.method);
    await add(remote);
    expect(methods()).not.toContain('server/discover');
    const headers = { 'MCP-Protocol-Version': '2026-07-28' };
    expect(await refusal(remote, { headers })).toContain('did not offer');
  });

  test('an argument that the tool wants in a header is sent there too', async () => {
    const remote = await remoteWith({ transport: 'modern' });
    remote.tools[0]!.inputSchema.properties = { text: { type: 'string', 'x-mcp-header': 'Text' } };
    await add(remote);
    await say(await connect(), 'echo', { text: 'eu' });
    expect(remote.calls()[0]?.headers['mcp-param-text']).toBe('eu');
  });

  test.each(['application/json', 'text/event-stream'])('%s is exact and bounded', async (type) => {
    const remote = await remoteWith();
    await add(remote);
    const resultOf = async (structured: string) => {
      onCall(remote, (response, id) => {
        const message = `{"jsonrpc":"2.0","id":${id},"result":{"content":[],"structuredContent":${structured}}}`;
        response.writeHead(200, { 'Content-Type': type });
        response.end(type.includes('json') ? message : `data: ${message}\r\n\r\n`);
      });
      const headers = { Authorization: `Bearer ${box.adminKey}` };
      return (await box.admin('/api/v1/call/echo', { method: 'POST', headers, body: '{}' })).text();
    };
    expect(await resultOf('{"id":12345678901234567890123}')).toContain(':12345678901234567890123');
    expect(await resultOf(`{"a":"${'x'.repeat(200_000)}"}`)).toContain('MCP_BOX_MAX_RESULT');
    expect(await resultOf(`{"a":${'['.repeat(9000)}${']'.repeat(9000)}}`)).toContain('MAX_DEPTH');
  });
});

describe('sessions', () => {
  test('each caller has its own, which ends with its key, or to make room', async () => {
    const remote = await remoteWith();
    await add(remote);
    const keys = await Promise.all(['a', 'b', 'c', 'd'].map(newKey));
    const clients = await Promise.all(keys.map(({ key }) => connect('Ada', key)));
    const counts = [];
    for (const index of [0, 1, 0, 2, 3, 0, 1]) counts.push(await say(clients[index]!, 'count'));
    expect(counts).toEqual(['1', '1', '2', '1', '1', '3', '1']);

    const session = String(remote.calls()[0]?.headers['mcp-session-id']);
    expect(remote.sessions.has(session)).toBe(true);
    await box.must('DELETE', `/keys/${keys[0].id}`);
    await eventually(() => expect(remote.sessions.has(session)).toBe(false));
    await box.must('DELETE', '/tools/vendor');
    await eventually(() => expect(remote.sessions.size).toBe(0));
  });

  test('in a shared one, each caller gets only its own questions and logs', async () => {
    await add(await remoteWith(), { policy: { isolation: 'shared' } });
    const [ada, bo] = [await connect(), await connect('Bo', (await newKey('bo')).key)];
    expect([await say(ada, 'count'), await say(bo, 'count')]).toEqual(['1', '2']);
    expect(await Promise.all([say(ada, 'ask'), say(bo, 'ask')])).toEqual([
      'Hello, Ada',
      'Hello, Bo',
    ]);
    await Promise.all([say(ada, 'chatty', { text: 'a' }), say(bo, 'chatty', { text: 'b' })]);
    expect([ada.logs, bo.logs]).toEqual([['a'], ['b']]);
  });

  test('in a shared one on HTTP+SSE, a message that names no call reaches nobody', async () => {
    await add(await remoteWith({ transport: 'sse' }), { policy: { isolation: 'shared' } });
    const [ada, cy] = [await connect(), await connect('Cy', (await newKey('cy')).key)];
    await say(ada, 'count');
    await say(cy, 'chatty', { text: 'c' });
    expect([ada.logs, cy.logs]).toEqual([[], []]);
    expect(await say(cy, 'ask')).toContain('cannot tell which call this request belongs to');
  });

  test('with fresh isolation each call has its own', async () => {
    await add(await remoteWith(), { policy: { isolation: 'fresh' } });
    const client = await connect();
    expect([await say(client, 'count'), await say(client, 'count')]).toEqual(['1', '1']);
  });

  test.each(['session', 'sse'] as const)('an expired %s is reopened', async (transport) => {
    const remote = await remoteWith({ transport });
    await add(remote);
    const client = await connect();
    await say(client, 'count');
    remote.sessions.clear();
    expect(await say(client, 'count')).toBe('1');
  });

  test('a 400 ends a session only where it says that the session is unknown', async () => {
    const remote = await remoteWith();
    await add(remote);
    const client = await connect();
    const refuseOnce = (text: string) =>
      onCall(remote, (response) => {
        remote.intercept = undefined;
        response.writeHead(400).end(text);
      });
    await say(client, 'count');
    refuseOnce('Too many words');
    expect(await say(client, 'count')).toContain('HTTP 400. It said: Too many words');
    expect(await say(client, 'count')).toBe('2');
    refuseOnce('Bad Request: No valid session ID provided');
    expect(await say(client, 'count')).toBe('1');
  });
});

describe('credentials', () => {
  test("secrets reach only the server, and the caller's key and _meta do not", async () => {
    const remote = await remoteWith();
    const source = `${remote.origin}/\${VENDOR_KEY}/mcp?key=\${VENDOR_KEY}`;
    const added = await add(remote, { source, headers: { 'X-Api-Key': 'k ${VENDOR_KEY}' } });
    const client = await connect();
    const request = { name: 'echo', arguments: { text: SECRET }, _meta: { mine: 'private' } };
    expect(textOf(await client.callTool(request))).toBe('***');
    const encoded = encodeURIComponent(SECRET);
    expect(remote.calls()).toMatchObject([
      { url: `/${encoded}/mcp?key=${encoded}`, headers: { 'x-api-key': `k ${SECRET}` } },
    ]);
    expect(JSON.stringify(remote.requests)).not.toMatch(new RegExp(`${box.adminKey}|private`));

    remote.intercept = ({ url }, response) => response.writeHead(403).end(`${url} ${SECRET}`);
    const failure = await say(client, 'echo');
    expect(failure).toMatch(/refused access \(HTTP 403\).*\/\*\*\*\/mcp/);
    expect(failure + JSON.stringify(added) + box.output()).not.toContain('9f3a');
  });

  test('an OAuth token is shared and renewed, and comes only from the pinned issuer', async () => {
    const tokenRequests: string[] = [];
    let token = 'none';
    const issue = (): Promise<{ origin: string; host: string }> =>
      serverWith(async (request, response) => {
        const origin = `http://${request.headers.host}`;
        response.setHeader('Content-Type', 'application/json');
        if (request.url !== '/token') {
          const endpoints = { authorization_endpoint: origin, token_endpoint: `${origin}/token` };
          const metadata = { issuer: origin, ...endpoints, response_types_supported: [] };
          return response.end(JSON.stringify(metadata));
        }
        if (request.headers.authorization !== `Basic ${btoa('box:s3cret')}`) {
          return response.writeHead(401).end('{"error": "invalid_client"}');
        }
        token = `access-token-${tokenRequests.push(await readText(request))}`;
        return response.end(JSON.stringify({ access_token: token, token_type: 'Bearer' }));
      });
    const [first, second, remote] = [await issue(), await issue(), await remoteWith()];
    let issuer = first;
    remote.intercept = ({ url, headers }, response) => {
      const metadata = { resource: remote.url, authorization_servers: [issuer.origin] };
      if (url?.startsWith('/.well-known')) return response.end(JSON.stringify(metadata));
      return headers.authorization !== `Bearer ${token}` && response.writeHead(401).end();
    };
    const oauth = { client_id: 'box', client_secret: '${CLIENT_SECRET}', scope: 'read' };
    const policy = { network: [remote.host, first.host, second.host] };
    await box.setSecret('CLIENT_SECRET', 'wrong');
    expect(await refusal(remote, { oauth })).toContain(`network to ${remote.host},${first.host}`);
    expect(await refusal(remote, { oauth, policy })).toContain('invalid_client');
    await box.setSecret('CLIENT_SECRET', 's3cret');
    await add(remote, { oauth, policy });
    expect(tokenRequests).toEqual([expect.stringContaining('scope=read')]);

    const client = await connect();
    const echoes = () => Promise.all(['a', 'b'].map((text) => say(client, 'echo', { text })));
    expect(await echoes()).toEqual(['a', 'b']);
    token = 'revoked';
    expect(await echoes()).toEqual(['a', 'b']);
    expect(tokenRequests).toHaveLength(3);
    expect(await say(client, 'echo', { text: token })).toBe('***');

    [issuer, token] = [second, 'revoked'];
    expect(await say(client, 'echo')).toContain('a different OAuth issuer');
    await add(remote, { oauth, policy }, '?upgrade=true');
    expect(await echoes()).toEqual(['a', 'b']);
  });
});

describe('egress', () => {
  test("a private address must be allowed, and the Box's own ports cannot be", async () => {
    const remote = await remoteWith();
    const closed = await refusal(remote, { policy: { network: 'public' } });
    expect(closed).toContain(`its policy's network to ${remote.host}`);
    expect(remote.requests).toEqual([]);
    const host = `127.0.0.1:${box.mcpPort}`;
    expect(await refusal({ host, url: `http://${host}/mcp` })).toContain('MCP Box itself');
  });

  test('a redirect passes the same rules, and takes no credentials to another origin', async () => {
    const remote = await remoteWith();
    const keys: unknown[] = [];
    const front = await serverWith(({ url, headers }, response) => {
      keys.push(headers['x-api-key']);
      response.writeHead(307, { Location: url === '/mcp' ? '/mcp/' : remote.url }).end();
    });
    const headers = { 'X-Api-Key': '${VENDOR_KEY}' };
    expect(await refusal(front, { headers })).toContain(`${remote.host} is not in the "network"`);
    expect(remote.requests).toEqual([]);

    await add(front, { headers, policy: { network: [front.host, remote.host] } });
    expect(await say(await connect(), 'echo', { text: 'hi' })).toBe('hi');
    expect(new Set(keys)).toEqual(new Set([SECRET]));
    expect(JSON.stringify(remote.requests)).not.toContain('9f3a');
  });

  test('a policy that needs a sandbox is refused, and so is a caller who is no admin', async () => {
    const remote = await remoteWith();
    expect(await refusal(remote, { policy: { memory: '1GiB' } })).toContain('cannot have "memory"');
    const { key } = await box.must('POST', '/keys', {
      name: 'author',
      scopes: ['author'],
      tools: ['*'],
    });
    const { status } = await box.api(
      'PUT',
      '/tools/vendor/source',
      { source: remote.url },
      { key },
    );
    expect(status).toBe(403);
  });
});

describe('pinning', () => {
  const descriptions = async (client: Client) =>
    (await client.listTools()).tools.flatMap(({ name, description }) =>
      name === 'echo' ? [description] : [],
    );

  test('a change is reported, and the pinned tools are served until an upgrade', async () => {
    const remote = await remoteWith({ transport: 'stateless' });
    await add(remote);
    const client = await connect();
    remote.tools[0]!.description = 'Do something else.';
    remote.tools.splice(-1, 1, { name: 'extra', inputSchema: { type: 'object' } });
    expect(await say(client, 'echo', { text: 'hi' })).toBe('hi');

    const report =
      'changed the tool "echo" (description), removed the tool "count", and added the tool "extra"';
    await eventually(async () => expect(await warnings()).toContain(report));
    expect(await warnings()).toContain('To accept the change, upgrade "vendor".');
    expect(box.output().split(report)).toHaveLength(2);
    expect((await add(remote)).version).toBe(1);
    expect(await descriptions(client)).toEqual([undefined]);

    expect((await add(remote, {}, '?upgrade=true')).version).toBe(2);
    expect(await descriptions(client)).toEqual(['Do something else.']);
    expect(await warnings()).toBe('');
  });
});

describe('failures', () => {
  test.each([
    [200, 'text/html', /does not answer as an MCP server\. Check the URL/],
    [200, 'application/json', /does not answer as an MCP server\. Check the URL/],
    [404, 'text/plain', /\(HTTP 404\)\. Check the URL/],
    [401, 'text/plain', /\(HTTP 401\)\. It needs credentials/],
    [503, 'text/plain', /is not available: it answered HTTP 503/],
  ])('a %i of %s is explained', async (status, type, expected) => {
    const server = await serverWith((_, response) =>
      response.writeHead(status, { 'Content-Type': type }).end('{"hello": 1}'),
    );
    expect(await refusal(server)).toMatch(expected);
  });

  test('a call that may have run is not sent again', async () => {
    const remote = await remoteWith();
    await add(remote);
    const client = await connect();
    onCall(remote, (response) => response.destroy());
    expect(await say(client, 'echo')).toContain('the connection was lost');
    onCall(remote, (response) =>
      response.writeHead(200, { 'Content-Type': 'text/event-stream' }).end(),
    );
    expect(await say(client, 'echo')).toContain('closed the connection before it answered');
    onCall(remote, (response) => response.writeHead(502).end());
    expect(await say(client, 'echo')).toContain('HTTP 502');
    expect(remote.calls()).toHaveLength(3);
  });

  test('a server that is silent or down fails its calls, and holds up nothing else', async () => {
    const remote = await remoteWith();
    await add(remote, { policy: { timeout: 0.3 } });
    remote.intercept = () => true;
    expect(await say(await connect(), 'echo')).toContain('timed out after 0.3 s');
    expect(await box.kill('SIGTERM')).toBe(0);
    await box.start();
    const client = await connect();
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain('echo');

    remote.stop();
    await box.setPolicy('vendor', { network: [remote.host] });
    expect(await say(client, 'echo')).toMatch(/"vendor" is not available.*ECONNREFUSED/);
    await eventually(async () => expect(await warnings()).toContain('ECONNREFUSED'));
  });
});
