import { type Box, startBox, textOf, toolNames } from '../support/box';
import { rpc, send } from '../support/http';

const MANY = `
for number in range(300):
    mcp.tool(name=f"filler_{number}", description="Reports on a customer.")(lambda: "filler")

@mcp.tool
def resizeImage(width: int) -> str:
    """Scales a picture."""
    return f"{width} wide"

@mcp.tool
def search_tools() -> str:
    return "the upload's own"
`;

let box: Box;
beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('many', MANY);
});
afterAll(() => box.stop());

it.each(['http-2026', 'http-session', 'sse', 'stdio'] as const)(
  'finds and calls through two tools, over %s',
  async (transport) => {
    const client = await box.connect(transport, { view: { compact: 'true' } });
    expect(await toolNames(client)).toEqual(['search_tools', 'call_tool']);
    const found = await client.callTool({
      name: 'search_tools',
      arguments: { query: 'resizing images of customers', limit: 2 },
    });
    expect(found.structuredContent).toMatchObject({
      total: 301,
      tools: [{ name: 'resizeImage', inputSchema: { required: ['width'] } }, {}],
    });
    const call = (args: object) => client.callTool({ name: 'call_tool', arguments: { ...args } });
    expect(textOf(await call({ name: 'resizeImage', arguments: { width: 3 } }))).toBe('3 wide');
    expect(textOf(await call({ name: 'absent' }))).toBe(
      'Unknown tool: absent. Find its name with search_tools.',
    );
  },
);

it('costs a compact client under 2 KB', async () => {
  const { body } = await send(box.mcpPort, '/mcp?compact', rpc('tools/list'));
  expect(body).toContain('call_tool');
  expect(Buffer.byteLength(body)).toBeLessThan(2000);
});

it('takes no name from an upload', async () => {
  const client = await box.connect();
  expect(await toolNames(client)).not.toContain('call_tool');
  expect(textOf(await client.callTool({ name: 'search_tools' }))).toBe("the upload's own");
});

it.each(['http-session', 'stdio'] as const)(
  'offers the toolsets that a client picks, over %s',
  async (transport) => {
    const client = await box.connect(transport, {
      key: box.adminKey,
      view: { toolsets: 'hostops,llms' },
    });
    const names = await toolNames(client);
    expect(names).toContain('run');
    expect(names.filter((name) => /^(filler|llms)_/.test(name))).toEqual([]);
    await expect(client.callTool({ name: 'filler_1' })).rejects.toThrow('Unknown tool');
  },
);

it('names the toolsets where one is misspelt', async () => {
  expect(await send(box.mcpPort, '/mcp?toolsets=host', rpc('tools/list'))).toMatchObject({
    status: 400,
    body: expect.stringContaining('tools, hostops, llms, authoring'),
  });
});
