import {
  Client,
  ClientCredentialsProvider,
  SSEClientTransport,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';
import { clientSettings } from '../../src/common/client-settings';
import { type Box, startBox, textOf, toolNames } from '../support/box';
import { eventually } from '../support/eventually';
import { openSession, rpc, send } from '../support/http';
import { startIdentityProvider } from '../support/identity-provider';

const providers: { stop(): unknown }[] = [];
let box: Box, issuer: string, resource: string;

async function startProvider() {
  const provider = await startIdentityProvider();
  providers.push(provider);
  return provider.issuer;
}

async function token({
  client = 'agent',
  scope = 'box:call',
  audience = resource,
  from = issuer,
} = {}) {
  const body = new URLSearchParams({ grant_type: 'client_credentials', scope, resource: audience });
  const headers = { Authorization: `Basic ${btoa(`${client}:secret`)}` };
  return ((await (await fetch(`${from}/token`, { method: 'POST', headers, body })).json()) as any)
    .access_token as string;
}

const list = (key: string, headers = {}) =>
  send(box.mcpPort, '/mcp', rpc('tools/list', {}, { Authorization: `Bearer ${key}`, ...headers }));

/** As a client that knows only the URL: it finds the issuer and the scopes by itself. */
async function signIn(url: string) {
  const authProvider = new ClientCredentialsProvider({
    clientId: 'agent',
    clientSecret: 'secret',
    expectedIssuer: issuer,
  });
  const Transport = url.endsWith('/sse') ? SSEClientTransport : StreamableHTTPClientTransport;
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new Transport(new URL(url), { authProvider }));
  const claims = JSON.parse(
    Buffer.from(authProvider.tokens()!.access_token.split('.')[1]!, 'base64url').toString(),
  );
  return { client, claims };
}

beforeAll(async () => {
  issuer = await startProvider();
  box = await startBox({
    env: { MCP_BOX_OAUTH_ISSUER: issuer, MCP_BOX_OAUTH_ROLES: 'sre=operator' },
  });
  resource = `http://127.0.0.1:${box.mcpPort}/mcp`;
  await box.mustAdd(
    'two',
    '@mcp.tool\ndef alpha(): return "a"\n@mcp.tool\ndef beta(): return "b"\n',
  );
});

afterAll(async () => {
  await box.stop();
  for (const provider of providers) provider.stop();
});

it('suggests client settings with no key, so that the client signs in', async () => {
  const { cursor } = clientSettings(await box.must('GET', '/about'));
  expect(cursor.http.settings).toEqual({ mcpServers: { 'mcp-box': { url: resource } } });
  expect(box.output()).not.toContain('Bearer <admin key>');
});

it('challenges a caller with no token, and publishes its metadata', async () => {
  const { status, headers } = await send(box.mcpPort, '/mcp', rpc('tools/list'));
  const url = `http://127.0.0.1:${box.mcpPort}/.well-known/oauth-protected-resource/mcp`;
  expect([status, headers['www-authenticate']]).toEqual([
    401,
    `Bearer realm="mcp-box", resource_metadata="${url}", scope="box:call"`,
  ]);
  expect(await (await fetch(url)).json()).toMatchObject({
    resource,
    authorization_servers: [issuer],
  });
});

it("lets the SDK's client find the issuer, get a token and call", async () => {
  const { client } = await signIn(resource);
  expect(await toolNames(client)).toEqual(['alpha', 'beta']);
  expect(textOf(await client.callTool({ name: 'beta' }))).toBe('b');
  await client.close();
  expect((await box.must('GET', '/calls')).items).toMatchObject([{ caller: 'oauth:agent' }]);
});

it.each(['localhost/mcp', '127.0.0.1/sse'])('signs a client in at %s', async (address) => {
  const url = `http://${address.replace('/', `:${box.mcpPort}/`)}`;
  const { client, claims } = await signIn(url);
  expect(claims).toMatchObject({ aud: url, scope: 'box:call' });
  expect(await toolNames(client)).toEqual(['alpha', 'beta']);
  await client.close();
});

it.each([
  [{ MCP_BOX_OAUTH_REQUEST_SCOPES: 'profile box:hosts:run' }, 'profile box:hosts:run'],
  [{ MCP_BOX_OAUTH_SCOPES: 'box:admin=admin,box:hosts:run=hosts:run' }, 'box:hosts:run'],
  [
    {
      MCP_BOX_OAUTH_CLAIM: 'groups',
      MCP_BOX_OAUTH_SCOPES: 'sre=hosts:run',
      MCP_BOX_OAUTH_REQUEST_SCOPES: 'profile,groups',
    },
    'profile groups',
  ],
])('with %j, has the client ask for %s', async (env, scope) => {
  const other = await startBox({ env: { MCP_BOX_OAUTH_ISSUER: issuer, ...env } });
  try {
    const base = `http://localhost:${other.mcpPort}`;
    const { client, claims } = await signIn(`${base}/mcp`);
    expect(claims.scope).toBe(scope);
    expect(await toolNames(client)).toContain('run');
    await client.close();
    const metadata = await fetch(`${base}/.well-known/oauth-protected-resource/mcp`);
    expect(await metadata.json()).toMatchObject({ scopes_supported: scope.split(' ') });
  } finally {
    await other.stop();
  }
});

it("opens a console session that ends with the admin's token, and bears its name", async () => {
  const key = await token({ scope: 'box:admin' });
  const { exp } = JSON.parse(Buffer.from(key.split('.')[1]!, 'base64url').toString());
  const { path } = await box.must('POST', '/console-links', undefined, { key });
  expect(await box.must('POST', '/console-sessions', { token: path.split('=')[1] })).toMatchObject({
    expires_at: new Date(exp * 1000).toISOString(),
    opened_by: { id: 'oauth:agent', name: 'agent' },
  });
});

it('takes scopes and reach from the claims', async () => {
  const namesFor = async (terms: object) =>
    toolNames(await box.connect('http-2026', { key: await token(terms) }));
  expect(await namesFor({ scope: 'box:hosts:run' })).toContain('run');
  expect(await namesFor({ client: 'narrow', scope: 'box:hosts:run' })).toEqual(['alpha']);
  expect(
    (await box.api('GET', '/tools', undefined, { key: await token({ scope: 'box:author' }) }))
      .status,
  ).toBe(200);
  const refused = await list(await token({ scope: 'profile' }));
  expect(refused.status).toBe(403);
  expect(refused.headers['www-authenticate']).toMatch(
    /error="insufficient_scope".*scope="box:call"/,
  );
});

it('keeps a session through a renewed token, but not through one with fewer rights', async () => {
  const wide = () => token({ scope: 'box:hosts:run' });
  const session = await openSession(box.mcpPort, { Authorization: `Bearer ${await wide()}` });
  expect((await list(await wide(), session)).status).toBe(200);
  expect((await list(await token(), session)).status).toBe(404);
});

it("gives a group its role's present rights", async () => {
  const key = await token({ scope: 'groups' });
  expect((await list(key)).status).toBe(403);
  await box.must('PUT', '/roles/operator', { tools: ['beta'] });
  const client = await box.connect('sse', { key });
  const told = new Promise((resolve) =>
    client.setNotificationHandler('notifications/tools/list_changed', resolve),
  );
  expect(await toolNames(client)).toEqual(['beta']);

  await box.must('PUT', '/roles/operator', { scopes: ['admin'] });
  await told;
  const { path } = await box.must('POST', '/console-links', undefined, { key });
  const session = await box.must('POST', '/console-sessions', { token: path.split('=')[1] });
  const status = async () => (await box.api('GET', '/keys', undefined, session)).status;
  expect(await status()).toBe(200);
  await box.must('DELETE', '/roles/operator');
  expect(await status()).toBe(401);
});

it.each(['legacy', { pin: '2026-07-28' }] as const)(
  "lets the SDK's client step up to a tool, on %j",
  async (mode) => {
    const authProvider = new ClientCredentialsProvider({
      clientId: 'agent',
      clientSecret: 'secret',
      expectedIssuer: issuer,
    });
    const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
    await client.connect(new StreamableHTTPClientTransport(new URL(resource), { authProvider }));
    expect(await toolNames(client)).not.toContain('list_jobs');
    expect((await client.callTool({ name: 'list_jobs' })).isError).toBeFalsy();
    expect(authProvider.tokens()!.scope).toBe('box:call box:hosts:run');
    expect(await toolNames(client)).toContain('list_jobs');
    await client.close();
  },
);

it.each([
  ['agent', 'box:call', { name: 'run' }, 'box:hosts:run'],
  [
    'agent',
    'box:author',
    { name: 'call_tool', arguments: { name: 'run' } },
    'box:author box:hosts:run',
  ],
  ['agent', 'box:call', { name: 'nothing' }, undefined],
  ['narrow', 'box:call', { name: 'run' }, undefined],
  ['narrow', 'box:call', { name: 'beta' }, undefined],
])('challenges %s with %s, for %j, to get %s', async (client, scope, params, needed) => {
  const headers = { Authorization: `Bearer ${await token({ client, scope })}` };
  const reply = await send(box.mcpPort, '/mcp', rpc('tools/call', params, headers));
  const challenge = /"insufficient_scope".* scope="(.*)"/.exec(
    reply.headers['www-authenticate'] ?? '',
  );
  expect([reply.status, challenge?.[1]]).toEqual([needed ? 403 : 200, needed]);
});

const part = (json: object) => Buffer.from(JSON.stringify(json)).toString('base64url');

it.each([
  ['for another audience', () => token({ audience: 'https://other.example/mcp' })],
  ['for another port of this machine', () => token({ audience: `${issuer}/mcp` })],
  ['of another issuer', async () => token({ from: await startProvider() })],
  ['that has expired', () => token({ client: 'brief' })],
  ['with no signature', async () => `${part({ alg: 'none' })}.${(await token()).split('.')[1]}.`],
  [
    'with altered claims',
    async () =>
      (await token()).replace(
        /\..*\./,
        `.${part({ iss: issuer, aud: resource, sub: 'x', exp: 9e9, scope: 'box:admin' })}.`,
      ),
  ],
])('refuses a token %s', async (_, make) => {
  const key = await make();
  await eventually(async () =>
    expect(await list(key)).toMatchObject({
      status: 401,
      headers: { 'www-authenticate': expect.stringContaining('invalid_token') },
    }),
  );
  expect(box.output()).not.toContain(key);
});
