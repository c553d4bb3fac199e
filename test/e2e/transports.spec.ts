import { type Box, startBox, textOf, toolNames, TRANSPORTS } from '../support/box';
import { eventually } from '../support/eventually';

const TOOLS = `
import time
from mcp_box import Context

@mcp.tool
def add(a: int, b: int) -> int:
    return a + b

@mcp.tool
async def count(ctx: Context) -> str:
    for step in (1, 2):
        await ctx.report_progress(step, 2)
    await ctx.warning("nearly done")
    time.sleep(0.2)
    return "done"

@mcp.tool
def hang(ctx: Context) -> None:
    ctx.report_progress(1)
    time.sleep(600)

@mcp.tool
def echo(value) -> str:
    return "fine"
`;

let box: Box;
beforeAll(async () => {
  // With one worker, a call that was not really cancelled would block the next for good.
  box = await startBox({
    env: {
      MCP_BOX_TOOLSETS: 'tools',
      MCP_BOX_MAX_WORKERS_PER_UPLOAD: '1',
      MCP_BOX_CALL_TIMEOUT: '600',
      MCP_BOX_MAX_ARGUMENTS: '64KiB',
    },
  });
  await box.mustAdd('tools', TOOLS);
});
afterAll(() => box.stop());

describe.each(TRANSPORTS)('over %s', (transport) => {
  let client: Awaited<ReturnType<Box['connect']>>;
  let changes = 0;
  const add = async () => textOf(await client.callTool({ name: 'add', arguments: { a: 2, b: 3 } }));

  beforeAll(async () => {
    const tools = { autoRefresh: false, debounceMs: 0, onChanged: () => void changes++ };
    client = await box.connect(transport, { listChanged: { tools } });
  });
  afterAll(() => client.close());

  it('lists and calls a tool', async () => {
    expect(await toolNames(client)).toEqual(['add', 'count', 'hang', 'echo']);
    const result = await client.callTool({ name: 'add', arguments: { a: 2, b: 3 } });
    expect(result).toMatchObject({ structuredContent: { result: 5 }, content: [{ text: '5' }] });
  });

  it('answers an unknown tool with a protocol error', async () => {
    await expect(client.callTool({ name: 'nope' })).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining('Unknown tool: nope'),
    });
  });

  it('passes on progress and logs', async () => {
    const events: unknown[] = [];
    client.setNotificationHandler('notifications/message', ({ params }) => {
      events.push([params.level, params.data]);
    });
    const result = await client.callTool(
      { name: 'count', _meta: { 'io.modelcontextprotocol/logLevel': 'info' } },
      { onprogress: ({ progress, total }) => events.push([progress, total]) },
    );
    expect(textOf(result)).toBe('done');
    expect(events).toEqual([
      [1, 2],
      [2, 2],
      ['warning', 'nearly done'],
    ]);
  });

  it('refuses arguments past the limits, by name, and goes on', async () => {
    const deep = JSON.parse('['.repeat(101) + ']'.repeat(101));
    const result = await client.callTool({ name: 'echo', arguments: { value: deep } });
    expect(textOf(result)).toContain('MCP_BOX_MAX_DEPTH=100');
    const large = client.callTool({ name: 'echo', arguments: { value: 'x'.repeat(200_000) } });
    await expect(large).rejects.toThrow('MCP_BOX_MAX_ARGUMENTS=64 KiB');
    expect(await add()).toBe('5');
  });

  // With no session there is no stream to be told on, and no way to name a call to cancel.
  if (transport === 'http-sessionless') return;

  it('stops a cancelled call', async () => {
    const abort = new AbortController();
    const options = { signal: abort.signal, onprogress: () => abort.abort() };
    await expect(client.callTool({ name: 'hang' }, options)).rejects.toThrow();
    expect(await add()).toBe('5');
  });

  it('is told of an added and of a removed upload', async () => {
    const before = changes;
    await box.mustAdd('late', '@mcp.tool\ndef late(): return "here"');
    await eventually(() => expect(changes).toBe(before + 1));
    expect(await toolNames(client)).toContain('late');
    expect(textOf(await client.callTool({ name: 'late' }))).toBe('here');

    await box.remove('late');
    await eventually(() => expect(changes).toBe(before + 2));
    expect(await toolNames(client)).not.toContain('late');
  });
});

it.each(['http-2026', 'http-session', 'http-sessionless', 'sse'] as const)(
  'stops the call of a client that goes away, over %s',
  async (transport) => {
    const leaving = await box.connect(transport);
    const onprogress = () => void leaving.close();
    await expect(leaving.callTool({ name: 'hang' }, { onprogress })).rejects.toThrow();
    const next = await box.connect(transport);
    expect(textOf(await next.callTool({ name: 'add', arguments: { a: 1, b: 1 } }))).toBe('2');
  },
);
