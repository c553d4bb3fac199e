import { type Box, startBox, textOf } from '../support/box';
import { newParent, type Receiver, startReceiver, traceparentOf } from '../support/otlp-receiver';
import { type PackageIndex, startPackageIndex } from '../support/package-index';
import { startRemote } from '../support/remote-server';
import { demoPackage } from './pypi-fixture';
import { python } from './tool-fixture';
import { readers } from './traces-fixture';

/** Each tool begins a span with OpenTelemetry's own SDK, and returns the ids of its ancestors. */
const OWN_SPANS = python`
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider

parents = {}

class Remember(SpanProcessor):
    def on_start(self, span, parent_context=None):
        parents[span.context.span_id] = span.parent and span.parent.span_id

provider = TracerProvider()
provider.add_span_processor(Remember())
trace.set_tracer_provider(provider)

def root_of_new_span():
    span_id = trace.get_tracer("tool").start_span("work").get_span_context().span_id
    while span_id in parents:
        span_id = parents[span_id]
    return f"{span_id:016x}"

@mcp.tool()
def X_own() -> str:
    return root_of_new_span()

@mcp.tool()
async def X_own_async() -> str:
    await asyncio.sleep(0.05)
    return root_of_new_span()
`;

const SHARED = { isolation: 'shared' };
const UPLOADS = {
  warm: ['', '', {}],
  shared: ['', '', SHARED],
  sdk1: ['"mcp<2"', 'from mcp.server.fastmcp import FastMCP\nmcp = FastMCP("a")\n', SHARED],
  sdk2: ['"mcp>=2"', 'from mcp.server import MCPServer\nmcp = MCPServer("a")\n', SHARED],
  fast: ['"fastmcp"', 'from fastmcp import FastMCP\nmcp = FastMCP("a")\n', SHARED],
} as const;

let receiver: Receiver;
let index: PackageIndex;
let box: Box;

async function traced(name: string, args = {}) {
  const parent = newParent();
  const headers = { traceparent: parent.traceparent };
  const result = await box.must('POST', `/call/${name}`, args, { headers });
  return { result, span: await receiver.childOf(parent) };
}

beforeAll(async () => {
  [receiver, index] = await Promise.all([startReceiver(), startPackageIndex()]);
  index.publish(demoPackage('1.0', 'box_test_traces'));
  box = await startBox({ env: { ...receiver.env, UV_INDEX: index.url } });
});

afterAll(async () => {
  await box.stop();
  await index.stop();
  receiver.stop();
});

describe.each(Object.entries(UPLOADS))('the upload %s', (name, [library, header, policy]) => {
  beforeAll(() => {
    const needs = `# /// script\n# dependencies = ["opentelemetry-sdk", ${library}]\n# ///\n`;
    const code = readers(name, needs + header) + OWN_SPANS.replaceAll('X_', `${name}_`);
    return box.must('PUT', `/tools/${name}?policy=${JSON.stringify(policy)}`, code);
  });

  it('gives each of its concurrent calls its own context', async () => {
    const together = [1, 2, 3].map(() => traced(`${name}_together`, { calls: 3 }));
    for (const { span, result } of [...(await Promise.all(together)), await traced(`${name}_sync`)])
      expect([...new Set(result.structuredContent.result)]).toEqual([traceparentOf(span)]);
  });

  it.each(['own', 'own_async'])('puts the spans of %s under its call', async (tool) => {
    const calls = await Promise.all([1, 2, 3].map(() => traced(`${name}_${tool}`)));
    for (const { span, result } of calls) expect(textOf(result)).toBe(span.spanId);
  });
});

it('hands the context to a worker with fresh isolation', async () => {
  await box.must('PUT', '/tools/fresh?policy={"isolation":"fresh"}', readers('fresh'));
  for (const { span, result } of [await traced('fresh_sync'), await traced('fresh_sync')])
    expect(result.structuredContent.result[0]).toBe(traceparentOf(span));
});

it('marks the start of a worker that fails to load', async () => {
  const once = 'import os\nif os.path.exists("/data/x"): raise ValueError("hunter2")\n';
  const tool = '@mcp.tool()\ndef brittle() -> str:\n    open("/data/x", "w")\n    os._exit(1)\n';
  await box.mustAdd('brittle', once + tool);
  await traced('brittle');
  const { span, result } = await traced('brittle');
  expect(textOf(result)).toContain('hunter2');
  expect((await receiver.childOf(span, 'start worker')).failed).toBe(true);
  expect(receiver.requests.map(({ body }) => String(body)).join()).not.toContain('hunter2');
});

it('hands the context of its client span to a published server', async () => {
  await box.mustPutSource('demo', { source: 'pypi:box-test-traces' });
  for (const { span, result } of await Promise.all([traced('about'), traced('about')])) {
    const request = await receiver.childOf(span, 'tools/call about');
    expect(request).toMatchObject({ kind: 'client', attributes: { 'network.transport': 'pipe' } });
    expect(JSON.parse(textOf(result)).traceparent).toBe(traceparentOf(request));
  }
});

it.each([
  ['modern', '2026-07-28'],
  ['sse', undefined],
] as const)('hands it to a remote server on %s', async (transport, revision) => {
  const remote = await startRemote({ transport, revision });
  // The published server has a tool named `ask` too.
  remote.tools = remote.tools.filter(({ name }) => name === 'count');
  try {
    await box.mustPutSource('vendor', { source: remote.url, policy: { network: [remote.host] } });
    const request = await receiver.childOf((await traced('count')).span);
    expect(remote.calls()[0]?.body.params._meta.traceparent).toBe(traceparentOf(request));
  } finally {
    remote.stop();
    await box.api('DELETE', '/tools/vendor?purge=true');
  }
});
