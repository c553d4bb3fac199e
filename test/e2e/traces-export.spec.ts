import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer, text } from 'node:stream/consumers';
import { callIdIn } from '../support/approvals';
import { type Box, type BoxOptions, MAIN, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { newParent, type Receiver, startReceiver } from '../support/otlp-receiver';
import { readers } from './traces-fixture';

/** No batch is due before the server stops. */
const ONLY_AT_STOP = { OTEL_BSP_SCHEDULE_DELAY: '600000' };

let receiver: Receiver;
let box: Box;

async function start(env: BoxOptions['env'] = {}) {
  box = await startBox({ env: { ...receiver.env, ...env } });
}

/** Needs no worker. Resolves to the client's span. */
async function call() {
  const parent = newParent();
  const headers = { traceparent: parent.traceparent };
  expect((await box.must('POST', '/call/get_call', {}, { headers })).isError).toBe(false);
  return parent;
}

function expectProtobufSpan(body: Buffer | undefined, { traceId }: { traceId: string }) {
  expect(body?.includes(Buffer.from(traceId, 'hex'))).toBe(true);
  expect(body?.includes('tools/call get_call')).toBe(true);
}

beforeEach(async () => void (receiver = await startReceiver()));
afterEach(async () => {
  await box.stop();
  receiver.stop();
});

it('sends protobuf by default, and the last spans as it stops', async () => {
  await start({ ...ONLY_AT_STOP, OTEL_EXPORTER_OTLP_PROTOCOL: undefined });
  const parent = await call();
  expect(receiver.requests).toEqual([]);
  expect(await box.kill('SIGTERM')).toBe(0);
  expect(receiver.requests[0]?.headers['content-type']).toBe('application/x-protobuf');
  expectProtobufSpan(receiver.requests[0]?.body, parent);
});

it('sends over gRPC', async () => {
  const received: { headers: object; body: Buffer }[] = [];
  const server = createServer().on('stream', (stream, headers) => {
    void buffer(stream.iterator({ destroyOnReturn: false })).then((body) => {
      received.push({ headers, body });
      stream.respond({ 'content-type': 'application/grpc' }, { waitForTrailers: true });
      stream.on('wantTrailers', () => stream.sendTrailers({ 'grpc-status': '0' }));
      // An empty message, after its flag and length.
      stream.end(Buffer.alloc(5));
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  await start({
    ...ONLY_AT_STOP,
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'grpc',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue',
    no_grpc_proxy: '127.0.0.1',
  });
  const parent = await call();
  await box.kill('SIGTERM');
  server.close();
  expect(received[0]?.headers).toMatchObject({
    ':path': '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
    'x-team': 'blue',
  });
  expectProtobufSpan(received[0]?.body, parent);
  expect(box.output()).not.toMatch(/WARN\s+.?Traces/);
});

it.each([{ OTEL_SDK_DISABLED: 'true' }, { OTEL_TRACES_SAMPLER: 'always_off' }])(
  'sends nothing with %j',
  async (env) => {
    await start(env);
    await call();
    await box.kill('SIGTERM');
    expect(receiver.requests).toEqual([]);
  },
);

it('ignores the context of clients with OTEL_PROPAGATORS=none', async () => {
  await start({ OTEL_PROPAGATORS: 'none' });
  const { traceId } = await call();
  const span = await receiver.one({ name: 'tools/call get_call' });
  expect(span.traceId).not.toBe(traceId);
  expect(span.resource['service.name']).toBe('mcp-box');
});

it.each(['grpc', 'http/json'])('warns of a bad header without its value, on %s', async (name) => {
  await start({
    OTEL_EXPORTER_OTLP_PROTOCOL: name,
    OTEL_EXPORTER_OTLP_HEADERS: 'authorization=hunter2%0Ax',
    no_grpc_proxy: '127.0.0.1',
  });
  await call();
  await eventually(() => expect(box.output()).toMatch(/(illegal|Invalid) character/));
  expect(box.output()).not.toContain('hunter2');
});

it('serves calls and stops while the collector hangs', async () => {
  receiver.answers = false;
  await start({ OTEL_EXPORTER_OTLP_TIMEOUT: '600000', OTEL_BSP_EXPORT_TIMEOUT: '600000' });
  await call();
  await eventually(() => expect(receiver.requests).toHaveLength(1));
  await call();
  expect(await box.kill('SIGTERM')).toBe(0);
  expect(box.output()).toContain('The last spans were dropped');
});

it('warns once of a collector that fails', async () => {
  receiver.answers = false;
  await start({ OTEL_EXPORTER_OTLP_TIMEOUT: '50' });
  await eventually(async () => {
    await call();
    expect(receiver.requests.length).toBeGreaterThan(3);
  });
  expect(box.output().match(/Spans could not be sent: Request timed out/g)).toHaveLength(1);
});

it('writes only the protocol to stdout over stdio, and sends its spans as the client leaves', async () => {
  await start();
  const env = { ...box.env, ...ONLY_AT_STOP, OTEL_TRACES_SAMPLER: 'bad', OTEL_LOG_LEVEL: 'debug' };
  const child = spawn(process.execPath, [MAIN, 'stdio'], { env });
  const [stderr, closed] = [text(child.stderr), once(child, 'close')];
  const send = (id: number, method: string, params: object) =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`);
  const parent = newParent();
  const clientInfo = { name: 'test', version: '1' };
  send(1, 'initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo });
  const ids: number[] = [];
  for await (const line of createInterface(child.stdout)) {
    if (ids.push(JSON.parse(line).id) > 1) child.stdin.end();
    else send(2, 'tools/call', { name: 'get_call', _meta: { traceparent: parent.traceparent } });
  }
  await closed;
  expect(ids).toEqual([1, 2]);
  expect(await stderr).toContain('OTEL_TRACES_SAMPLER value "bad" invalid');
  expect((await receiver.childOf(parent)).attributes).toMatchObject({
    'jsonrpc.request.id': '2',
    'mcp.protocol.version': '2025-06-18',
    'network.transport': 'pipe',
  });
});

it('traces stdio on 2026-07-28', async () => {
  await start();
  const parent = newParent();
  const client = await box.connect('stdio-2026');
  await client.callTool({ name: 'get_call', _meta: { traceparent: parent.traceparent } });
  expect((await receiver.childOf(parent)).attributes).toMatchObject({
    'mcp.protocol.version': '2026-07-28',
    'mcp_box.transport': 'stdio',
  });
});

it('continues the trace of a pending call after a restart', async () => {
  await start({ MCP_BOX_WAIT_BEFORE_HANDLE: '0' });
  await box.mustAdd('warm', readers('warm'));
  await box.must('PUT', '/approval-rules/careful', { tools: ['warm_sync'] });
  const { key } = await box.must('POST', '/keys', { name: 'lead', scopes: ['approve'] });
  const parent = newParent();
  const headers = { traceparent: parent.traceparent };
  const id = callIdIn(await box.must('POST', '/call/warm_sync', {}, { headers }));
  await box.restart();
  const before = await receiver.childOf(parent);
  const approval = await receiver.childOf(before, 'approval');
  expect([before.failed, approval.failed]).toEqual([false, false]);
  expect(before.attributes['mcp_box.outcome']).toBe('handed_over');

  await box.must('POST', `/approvals/${id}/approve`, {}, { key });
  await box.must('POST', '/call/get_call', { call_id: id });
  const after = await receiver.childOf(before, 'tools/call warm_sync');
  expect(after.attributes).toMatchObject({ 'mcp_box.call.id': id, 'mcp_box.outcome': 'ok' });
});
