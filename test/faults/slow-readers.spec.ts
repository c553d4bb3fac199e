import type { IncomingMessage } from 'node:http';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { open, rpc, send } from '../support/http';
import { figure, sized, SOAKING } from './soak';
import { liveMib, MIB, REPORTS_HEAP } from './usage';

const RESULTS = sized(3, 50);
/** For the one result that may still wait, as text and as bytes, and for code that has warmed up. */
const SLACK_MIB = 28;
const TOOLS = `import time
from mcp_box import Context
@mcp.tool
def large(ctx: Context, size: int = 7_000_000):
    return "x" * size
@mcp.tool
def chatty(ctx: Context):
    for step in range(10**9):
        ctx.report_progress(step, message="x" * 900)
        time.sleep(0.001)
`;

let box: Box;
let key: string;
let level: number;
const stalled: IncomingMessage[] = [];

const authorised = () => ({ Authorization: `Bearer ${key}` });
const calling = (name: string) =>
  rpc('tools/call', { name, arguments: {}, _meta: { progressToken: 1 } }, authorised());
const disconnections = () => box.output().split('does not read what it asked for').length - 1;

/** Nothing is read of the reply but its head. */
async function stall(...request: Parameters<typeof open>) {
  const response = await open(...request);
  stalled.push(response.on('error', () => undefined));
  expect(response.statusCode).toBe(200);
  return response;
}

async function stallOnSse() {
  const stream = await stall(box.mcpPort, '/sse', { headers: authorised() });
  await once(stream, 'readable');
  return /data: (\S+)/.exec(String(stream.read()))![1]!;
}

beforeAll(async () => {
  const limits = { MCP_BOX_MAX_UNSENT: '8MiB', MCP_BOX_SEND_TIMEOUT: sized('600', '15') };
  box = await startBox({ env: { ...limits, ...REPORTS_HEAP, MCP_BOX_CALL_TIMEOUT: '600' } });
  await box.mustAdd('tools', TOOLS);
  ({ key } = await box.must('POST', '/keys', { name: 'client', tools: ['*'] }));
  level = await liveMib(box);
});
afterAll(async () => {
  for (const response of stalled) response.destroy();
  await box.stop();
});

it('lets go of results that are not read, on HTTP and SSE, and serves the clients that read', async () => {
  const messages = await stallOnSse();
  let peak = 0;
  for (let n = 0; n < RESULTS; n++) {
    await stall(box.mcpPort, '/mcp', calling('large'));
    await send(box.mcpPort, messages, calling('large'));
    peak = Math.max(peak, await liveMib(box));
  }
  const client = await box.connect('http-2026', { key });
  expect(textOf(await client.callTool({ name: 'large' }))).toHaveLength(7_000_000);

  // The last result is within the size, and waits for the time-out.
  await eventually(() => expect(disconnections()).toBeGreaterThanOrEqual(RESULTS + sized(0, 1)));
  expect(box.output()).toContain('(MCP_BOX_MAX_UNSENT=8 MiB)');
  const ping = rpc('ping', {}, authorised());
  await eventually(async () => expect((await send(box.mcpPort, messages, ping)).status).toBe(404));
  const after = await liveMib(box);
  expect(after).toBeLessThan(level + SLACK_MIB);
  figure(`${RESULTS} unread results and an SSE stream: ${level}, ${peak}, then ${after} MiB live`);
});

// The kernel takes megabytes before the server notices, which these streams need long to fill.
const describeInSoak = SOAKING ? describe : () => undefined;

describeInSoak('at length', () => {
  it('ends a call whose progress is not read, on HTTP and SSE', async () => {
    const before = disconnections();
    await stall(box.mcpPort, '/mcp', calling('chatty'));
    await send(box.mcpPort, await stallOnSse(), calling('chatty'));
    await eventually(() => expect(disconnections()).toBe(before + 2), 300_000);
    await eventually(async () => {
      const { items } = await box.must('GET', '/calls?tool=chatty');
      expect(items.map(({ outcome }) => outcome)).toEqual(['cancelled', 'cancelled']);
    });
    const after = await liveMib(box);
    expect(after).toBeLessThan(level + 20);
    figure(`Unread progress: ${after} MiB live`);
  });

  it('disconnects a live tail that is not read', async () => {
    const before = disconnections();
    const headers = { Authorization: `Bearer ${box.adminKey}` };
    await stall(box.adminPort, '/api/v1/calls/tail', { headers });
    const args = Object.fromEntries([...'abcdefgh'].map((name) => [name, name.repeat(200)]));
    let calls = 0;
    for (; disconnections() === before && calls < 100_000; calls++) {
      await box.api('POST', '/call/large', { ...args, size: 1 }, { key });
    }
    expect(disconnections()).toBe(before + 1);
    expect(box.output()).toContain('(MCP_BOX_SEND_TIMEOUT=15)');
    const after = await liveMib(box);
    expect(after).toBeLessThan(level + 20);
    figure(`Unread tail: disconnected after ${calls} calls, ${after} MiB live`);
  });

  it('waits for a client that is slow but reads', async () => {
    let bytes = 0;
    for await (const chunk of await open(box.mcpPort, '/mcp', calling('large'))) {
      bytes += chunk.length;
      await sleep((chunk.length / MIB) * 4000);
    }
    expect(bytes).toBeGreaterThan(7_000_000);
  });
});
