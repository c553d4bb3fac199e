import { request } from 'node:http';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { type Box, startBox, textOf } from '../support/box';
import { MCP_HEADERS, rpc, send } from '../support/http';
import { figure, sized } from './soak';
import { MIB, peakMib } from './usage';

const HEAP_MIB = 256;
/** Buffers lie outside the heap, so the whole process has a bound too. */
const RESIDENT_MIB = 600;
const OFFERED_MIB = sized(64, 1024);
const CODE = `import time
@mcp.tool()
def take(value: object = None, wait: float = 0) -> str:
    time.sleep(wait)
    return "taken"

@mcp.tool()
def give(size: int = 0, depth: int = 0) -> dict:
    value = "x" * size
    for _ in range(depth): value = [value]
    return {"value": value}
`;
const FORM = 'multipart/form-data; boundary=b';
const JSON_TYPE = 'application/json';
const ROUTES = [
  ['POST', '/add_mcp_tool/?mcp_tool_name=a', 'text/plain', 'MCP_BOX_MAX_UPLOAD=1 MiB'],
  ['POST', '/add_mcp_tool/?mcp_tool_name=a', FORM, 'MCP_BOX_MAX_UPLOAD=1 MiB'],
  ['PUT', '/api/v1/tools/a', 'text/plain', 'MCP_BOX_MAX_UPLOAD=1 MiB'],
  ['PUT', '/api/v1/tools/a', FORM, 'MCP_BOX_MAX_UPLOAD=1 MiB'],
  ['POST', '/mcp', JSON_TYPE, 'MCP_BOX_MAX_ARGUMENTS=8 MiB'],
  ['POST', '/messages', JSON_TYPE, 'MCP_BOX_MAX_ARGUMENTS=8 MiB'],
  ['POST', '/api/v1/call/take', JSON_TYPE, 'MCP_BOX_MAX_ARGUMENTS=8 MiB'],
  ['POST', '/api/v1/keys', JSON_TYPE, '1 MiB'],
  ['PUT', '/api/v1/secrets/A', JSON_TYPE, '1 MiB'],
  ['PUT', '/api/v1/tools/limits/policy', JSON_TYPE, '1 MiB'],
  ['POST', '/api/v1/tools/limits/rollback', JSON_TYPE, '1 MiB'],
];

let box: Box;
let slowestMs = 0;

async function timed<T>(refusal: Promise<T>) {
  const start = performance.now();
  return refusal.finally(() => (slowestMs = Math.max(slowestMs, performance.now() - start)));
}

/** Sends a body that never ends, so a reply shows that the server did not wait for all of it. */
function offer(method: string, path: string, type: string, declared: boolean) {
  const headers = {
    ...MCP_HEADERS,
    Authorization: `Bearer ${box.adminKey}`,
    'Content-Type': type,
    ...(declared && { 'Content-Length': OFFERED_MIB * MIB + 1 }),
  };
  const port = /^\/m/.test(path) ? box.mcpPort : box.adminPort;
  const body = Readable.from(new Array(OFFERED_MIB).fill(Buffer.alloc(MIB, ' ')));
  return new Promise<object>((resolve, reject) => {
    const sent = request({ host: '127.0.0.1', port, method, path, headers }, (response) => {
      const closes = response.headers.connection === 'close';
      text(response)
        .then((body) => resolve({ status: response.statusCode, closes, body }), reject)
        .finally(() => sent.destroy());
    });
    body.pipe(sent.on('error', reject), { end: false });
  });
}

const CALLERS = {
  MCP: async (tool: string, args: string) => {
    const { body, ...options } = rpc('tools/call', { name: tool, arguments: 'ARGS' });
    const sent = { ...options, body: body.replace('"ARGS"', args) };
    return (await send(box.mcpPort, '/mcp', sent)).body;
  },
  REST: async (tool: string, args: string) =>
    JSON.stringify((await box.api('POST', `/call/${tool}`, args)).body),
};

beforeAll(async () => {
  const env = {
    NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}`,
    MCP_BOX_MAX_WORKERS_PER_UPLOAD: '1',
    MCP_BOX_MAX_WAITING_CALLS: sized('20', undefined),
  };
  box = await startBox({ env });
  await box.mustAdd('limits', CODE);
});
afterEach(async () => {
  expect(textOf(await box.must('POST', '/call/take', {}))).toBe('taken');
  expect(peakMib(box)).toBeLessThan(RESIDENT_MIB);
});
afterAll(async () => {
  figure(`oversized input: slowest refusal ${slowestMs.toFixed()} ms, peak ${peakMib(box)} MiB`);
  await box.stop();
});

describe.each([true, false])('with Content-Length: %s', (declared) => {
  it.each(ROUTES)('refuses an endless body: %s %s as %s', async (method, path, type, limit) => {
    const reply = await timed(offer(method, path, type, declared));
    // A connection that closed could fail the client's writes before it read the reply.
    expect(reply).toEqual({ status: 413, closes: false, body: expect.stringContaining(limit) });
  });
});

describe.each(Object.entries(CALLERS))('by %s', (_name, call) => {
  const nested = (depth: number, core = '1') =>
    `{"value":${'['.repeat(depth)}${core}${']'.repeat(depth)}}`;

  it.each([
    [101, '1'],
    [100_000, '1'],
    [100_000, '12345678901234567890'],
    [4_000_000, '1'],
  ])('refuses arguments nested %d deep around %s', async (depth, core) => {
    expect(await timed(call('take', nested(depth, core)))).toContain('MCP_BOX_MAX_DEPTH=100');
  });

  it('refuses too large a result', async () => {
    const reply = await call('give', `{"size":${sized(9, 100) * MIB}}`);
    expect(reply).toContain('MCP_BOX_MAX_RESULT=8 MiB');
  });

  it('refuses too deep a result', async () => {
    expect(await timed(call('give', '{"depth":150}'))).toContain('MCP_BOX_MAX_DEPTH=100');
  });
});

it.each([
  ['POST', '/keys'],
  ['PUT', '/secrets/A'],
  ['PUT', '/tools/limits/policy'],
])('refuses a deeply nested body: %s %s', async (method, path) => {
  const deep = '['.repeat(100_000) + ']'.repeat(100_000);
  for (const field of ['name', 'scopes', 'value', 'secrets', 'grants', 'isolation']) {
    const { status } = await timed(box.api(method, path, `{"${field}":${deep}}`));
    expect([400, 422]).toContain(status);
  }
});

it('refuses the calls that find the queue full, and answers the others', async () => {
  const waiting = sized(20, 1000);
  const holder = CALLERS.MCP('take', `{"wait":${sized(2, 8)}}`);
  await new Promise((resolve) => setTimeout(resolve, 300));
  const replies = await Promise.all([
    holder,
    ...Array.from({ length: 2 * waiting }, () => CALLERS.MCP('take', '{}')),
  ]);
  const count = (part: string) => replies.filter((reply) => reply.includes(part)).length;
  const refused = count(`MCP_BOX_MAX_WAITING_CALLS=${waiting}`);
  expect(refused).toBeGreaterThan(0);
  expect(count('taken')).toBeGreaterThanOrEqual(waiting);
  expect(count('taken') + refused).toBe(replies.length);
});
