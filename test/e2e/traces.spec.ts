import type { Client } from '@modelcontextprotocol/client';
import { callIdIn, getCall, onlyPending } from '../support/approvals';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { newParent, type Receiver, startReceiver, traceparentOf } from '../support/otlp-receiver';
import { type Remote, startRemote } from '../support/remote-server';
import { describeWithHosts, type Hosts, startHosts } from '../support/ssh-hosts';
import { whyNoMachine } from '../support/ssh-hosts/machine';
import { readers } from './traces-fixture';

/** Stands in every argument, result and error, and must reach no span. */
const PRIVATE = 'private-5f1c';
const tracestate = 'vendor=abc';

let receiver: Receiver;
let hosts: Hosts | undefined;
let remote: Remote;
let box: Box;
let client: Client;

/** Calls a tool in a new trace, and waits for the call's span. */
async function traced(name: string, args = {}, by = client) {
  const parent = newParent();
  const _meta = { traceparent: parent.traceparent, tracestate };
  const result: any = await by.callTool({ name, arguments: args, _meta }).catch((error) => error);
  return { result, span: await receiver.childOf(parent) };
}

const put = (name: string, policy: object) =>
  box.must('PUT', `/tools/${name}?policy=${JSON.stringify(policy)}`, readers(name));

beforeAll(async () => {
  [receiver, remote] = await Promise.all([startReceiver(), startRemote()]);
  if (!whyNoMachine()) hosts = await startHosts();
  const env = {
    ...hosts?.env,
    ...receiver.env,
    OTEL_SERVICE_NAME: 'box-under-test',
    OTEL_RESOURCE_ATTRIBUTES: 'deployment.environment.name=test',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue',
    MCP_BOX_WAIT_BEFORE_HANDLE: '0.1',
  };
  box = await startBox({ env });
  await box.setSecret('VENDOR_KEY', PRIVATE);
  await Promise.all([
    put('warm', { grants: [{ tools: ['*'], hosts: ['*'] }] }),
    put('shared', { isolation: 'shared' }),
    put('single', { isolation: 'shared', workers: 1 }),
    box.mustPutSource('vendor', {
      source: `${remote.url}?key=\${VENDOR_KEY}`,
      policy: { network: [remote.host] },
    }),
  ]);
  client = await box.connect('http-session', { key: box.adminKey });
});

afterEach(() => {
  const sent = Buffer.concat(receiver.requests.map(({ body }) => body)).toString();
  for (const secret of [PRIVATE, box.adminKey]) expect(sent).not.toContain(secret);
});

afterAll(async () => {
  await box.stop();
  await hosts?.stop();
  for (const server of [receiver, remote]) server.stop();
});

it('has children for the queue and the start of a worker, only where the call waited', async () => {
  const { span } = await traced('warm_sync');
  const queue = await receiver.childOf(span, 'queue');
  const start = await receiver.childOf(span, 'start worker');
  const times = [span.start, queue.start, start.start, start.end, queue.end, span.end];
  expect(times).toEqual(times.toSorted((a, b) => Number(a - b)));

  const { span: second } = await traced('warm_sync');
  expect(receiver.spans.filter(({ traceId }) => traceId === second.traceId)).toEqual([second]);
});

it("describes the service, and sends the collector's headers", async () => {
  expect((await traced('warm_sync')).span.resource).toMatchObject({
    'service.name': 'box-under-test',
    'service.version': expect.stringMatching(/^\d+\./),
    'deployment.environment.name': 'test',
  });
  expect(receiver.requests[0]).toMatchObject({ url: '/v1/traces', headers: { 'x-team': 'blue' } });
});

describe.each([
  ['http-2026', '2026-07-28', undefined],
  ['http-session', '2025-11-25', expect.any(String)],
  ['http-sessionless', '2025-11-25', undefined],
  ['sse', '2025-11-25', expect.any(String)],
] as const)('over %s', (transport, revision, session) => {
  let own: Client;
  const arrival = {
    'jsonrpc.request.id': expect.any(String),
    'mcp.protocol.version': revision,
    ...(session && { 'mcp.session.id': session }),
    'network.transport': 'tcp',
    'network.protocol.name': 'http',
    'network.protocol.version': '1.1',
    'client.address': '127.0.0.1',
    'client.port': expect.any(Number),
    'mcp_box.transport': 'http',
    'mcp_box.call.id': expect.any(String),
    'mcp_box.caller.id': 'admin',
    'mcp_box.upload.version': 1,
    'mcp_box.outcome': 'ok',
  };
  beforeAll(async () => void (own = await box.connect(transport, { key: box.adminKey })));

  it("continues the client's trace, and hands it to the tool", async () => {
    const { span, result } = await traced('warm_sync', {}, own);
    expect(span).toMatchObject({ name: 'tools/call warm_sync', kind: 'server', failed: false });
    expect(span.attributes).toEqual({
      ...arrival,
      'mcp.method.name': 'tools/call',
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'warm_sync',
      'mcp_box.upload.name': 'warm',
    });
    const seen = `${traceparentOf(span)},${tracestate}`;
    expect(result.structuredContent.result).toEqual([seen, seen]);
  });

  it('traces a prompt and a read, whose template stands for its URI', async () => {
    const [prompt, read] = [newParent(), newParent()];
    const { traceparent } = prompt;
    await own.getPrompt({ name: 'intro', arguments: { topic: PRIVATE }, _meta: { traceparent } });
    const uri = `vendor://items/${PRIVATE}`;
    await own.readResource({ uri, _meta: { traceparent: read.traceparent } });
    const common = { ...arrival, 'mcp_box.upload.name': 'vendor' };
    expect((await receiver.childOf(prompt, 'prompts/get intro')).attributes).toEqual({
      ...common,
      'mcp.method.name': 'prompts/get',
      'gen_ai.prompt.name': 'intro',
    });
    expect((await receiver.childOf(read, 'resources/read')).attributes).toEqual({
      ...common,
      'mcp.method.name': 'resources/read',
      'mcp.resource.uri': 'vendor://items/{id}',
    });
  });
});

describe('the HTTP header', () => {
  const post = (headers: object, method: string, params: object) =>
    fetch(`http://127.0.0.1:${box.mcpPort}/mcp`, {
      method: 'POST',
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
      headers: {
        Authorization: `Bearer ${box.adminKey}`,
        Accept: 'application/json, text/event-stream',
        'Content-Type': 'application/json',
        ...headers,
      },
    }).then((response) => response.text());

  it('is continued over REST, where the span has the id of the call', async () => {
    const parent = newParent();
    const headers = { traceparent: parent.traceparent, tracestate };
    const { call_id } = await box.must('POST', '/call/warm_sync', {}, { headers });
    expect(await receiver.childOf(parent)).toMatchObject({
      name: 'tools/call warm_sync',
      traceState: tracestate,
      attributes: { 'mcp_box.transport': 'rest', 'mcp_box.call.id': call_id },
    });
  });

  it('becomes a link where _meta has a context too', async () => {
    const [{ traceparent, ...header }, meta] = [newParent(), newParent()];
    const _meta = { traceparent: meta.traceparent };
    await post({ traceparent }, 'resources/read', { uri: 'vendor://readme', _meta });
    expect(await receiver.childOf(meta)).toMatchObject({
      links: [header],
      attributes: { 'mcp.resource.uri': 'vendor://readme' },
    });
  });

  it.each([undefined, PRIVATE, 7, { a: [] }, `00-${'0'.repeat(32)}-${'0'.repeat(16)}-01`])(
    'is the parent where the traceparent of _meta is %j',
    async (traceparent) => {
      const parent = newParent();
      const params = { name: 'warm_sync', _meta: { traceparent, tracestate: [{}] } };
      await post({ traceparent: parent.traceparent }, 'tools/call', params);
      expect(await receiver.childOf(parent)).toMatchObject({ failed: false, links: [] });
    },
  );
});

it('starts a trace for a call that has none, and follows a client that does not sample', async () => {
  const { traceId, traceparent } = newParent('00');
  const unsampled = await client.callTool({ name: 'warm_sync', _meta: { traceparent } });
  expect(textOf(unsampled)).toMatch(new RegExp(`00-${traceId}-\\w{16}-00`));

  const { structuredContent } = await box.must('POST', '/call/warm_sync', {});
  const span = await receiver.one({ spanId: structuredContent.result[0].split('-')[2] });
  expect(span.parentSpanId).toBeUndefined();
  expect(receiver.spans.filter((each) => each.traceId === traceId)).toEqual([]);
});

it('gives each of the calls that share a worker its own context', async () => {
  const together = [1, 2, 3, 4].map(() => traced('shared_together', { calls: 4 }));
  for (const { span, result } of [...(await Promise.all(together)), await traced('shared_sync')]) {
    const seen = new Set(result.structuredContent.result);
    expect([...seen]).toEqual([`${traceparentOf(span)},${tracestate}`]);
  }
});

it.each(['thread', 'process'])(
  "gives a later call none of the first one's context through a %s that it left running",
  async (kind) => {
    const read = async () => (await traced('single_lasting', { kind })).result.structuredContent;
    const [worker] = (await read()).result;
    expect((await read()).result).toEqual([worker, '']);
  },
);

it('records the kind of a failure, and neither its text nor an unknown name', async () => {
  const failed = await traced('warm_fail', { text: PRIVATE });
  expect(textOf(failed.result)).toContain(PRIVATE);
  expect(failed.span).toMatchObject({
    failed: true,
    attributes: { 'error.type': 'tool_error', 'mcp_box.outcome': 'error' },
  });
  expect((await traced(PRIVATE)).span).toMatchObject({
    name: 'tools/call',
    failed: true,
    attributes: {
      'error.type': '-32602',
      'rpc.response.status_code': '-32602',
      'mcp_box.outcome': 'refused',
    },
  });
});

it('names the tool that call_tool runs', async () => {
  expect((await traced('call_tool', { name: 'warm_sync' })).span.name).toBe('tools/call warm_sync');
});

it('follows a nested call to a remote server', async () => {
  const { span } = await traced('warm_nested', { tool: 'echo', arguments: { text: PRIVATE } });
  const nested = await receiver.childOf(span, 'tools/call echo');
  expect(nested).toMatchObject({ kind: 'internal', attributes: { 'mcp_box.caller.id': 'admin' } });
  const request = await receiver.childOf(nested, 'tools/call echo');
  const port = Number(new URL(remote.url).port);
  expect(request).toMatchObject({
    kind: 'client',
    attributes: { 'server.address': '127.0.0.1', 'server.port': port },
  });
  const context = { traceparent: traceparentOf(request), tracestate };
  expect(remote.calls().at(-1)).toMatchObject({
    headers: context,
    body: { params: { _meta: context } },
  });
});

it('ends the span of a cancelled call', async () => {
  const [parent, abort] = [newParent(), new AbortController()];
  const _meta = { traceparent: parent.traceparent };
  const called = client.callTool({ name: 'wait', _meta }, { signal: abort.signal });
  await eventually(() => expect(remote.waiting).toBe(1));
  abort.abort();
  await expect(called).rejects.toThrow();
  const span = await receiver.childOf(parent);
  expect(span).toMatchObject({ failed: true, attributes: { 'mcp_box.outcome': 'cancelled' } });
});

it.each([
  ['approve', 'approved', 'ok'],
  ['deny', 'denied', 'refused'],
])('lasts beyond its request, until someone decides to %s', async (verb, status, outcome) => {
  await box.must('PUT', '/approval-rules/careful', { tools: ['count'] });
  const { key } = await box.must('POST', '/keys', { name: verb, scopes: ['approve'] });
  const parent = newParent();
  const _meta = { traceparent: parent.traceparent };
  const id = callIdIn(await client.callTool({ name: 'count', _meta }));
  await onlyPending(box);
  await box.must('POST', `/approvals/${id}/${verb}`, { reason: PRIVATE }, { key });
  await getCall(client, id);

  const span = await receiver.childOf(parent);
  expect(span.attributes).toMatchObject({ 'mcp_box.call.id': id, 'mcp_box.outcome': outcome });
  expect(await receiver.childOf(span, 'approval')).toMatchObject({
    failed: verb === 'deny',
    attributes: { 'mcp_box.approval.rules': ['careful'], 'mcp_box.approval.status': status },
  });
});

describeWithHosts('SSH', () => {
  it('has a span for each command, with its host and exit code', async () => {
    const { span } = await traced('run', { host: 'direct', command: `echo ${PRIVATE}; exit 3` });
    const ssh = await receiver.childOf(span, 'ssh direct');
    expect(ssh).toMatchObject({
      kind: 'client',
      failed: false,
      attributes: { 'server.port': hosts!.port, 'process.exit.code': 3 },
    });
    expect((await receiver.childOf(ssh, 'ssh login direct')).failed).toBe(false);
  });

  it('sends the span of a job that the stop of the server ends', async () => {
    const { span } = await traced('start', { host: 'direct', command: 'sleep 600' });
    expect(await box.kill('SIGTERM')).toBe(0);
    expect((await receiver.childOf(span, 'ssh direct')).attributes['error.type']).toBe(
      'terminated',
    );
  });
});
