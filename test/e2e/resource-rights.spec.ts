import { type Box, startBox } from '../support/box';

const LIBRARIES = {
  sdk1: 'from mcp.server.fastmcp import FastMCP as Server',
  sdk2: 'from mcp.server.mcpserver import MCPServer as Server',
  fast: 'from fastmcp import FastMCP as Server',
};

const notes = (scheme: keyof typeof LIBRARIES) => `${LIBRARIES[scheme]}
from mcp.types import Completion
server = Server("notes")

@server.resource("${scheme}://payroll")
def payroll() -> str:
    return "salaries"

@server.resource("${scheme}://{name}")
def note(name: str) -> str:
    return f"note {name}"

@server.resource("${scheme}-team://all/{team}/{name}")
def team_note(team: str, name: str) -> str:
    return f"note {name} of {team}"
`;

const COMPLETION = `
@server.completion()
async def complete(ref, argument, context):
    return Completion(values=["lunch", "payroll"], total=2)
`;

let box: Box;

async function clientWith(tools: string[], transport: 'http-session' | 'sse' | 'http-2026') {
  const { key } = await box.must('POST', '/keys', { name: 'reader', tools });
  return box.connect(transport, { key });
}

const outcomeOf = (client, uri: string) =>
  client.readResource({ uri }).then(
    ({ contents }) => contents[0].text,
    ({ message }) => (message.includes(`Resource not found: ${uri}`) ? 'not found' : message),
  );

beforeAll(async () => {
  box = await startBox();
  await Promise.all([
    box.mustAdd('sdk1', notes('sdk1')),
    box.mustAdd('sdk2', notes('sdk2') + COMPLETION),
    box.mustAdd('fast', notes('fast')),
  ]);
}, 240_000);
afterAll(() => box.stop());

it.each([
  ['sdk1', 'http-session'],
  ['sdk2', 'sse'],
  ['fast', 'http-2026'],
] as const)('checks the URI that is read, in any spelling: %s over %s', async (scheme, via) => {
  const client = await clientWith([`${scheme}://*`, `!${scheme}://payroll`], via);
  expect(await outcomeOf(client, `${scheme}://lunch`)).toBe('note lunch');
  const spellings = ['payroll', 'p%61yroll', 'payroll#top', 'payroll?x=1', 'pay\troll', 'payroll '];
  for (const name of spellings) {
    expect([name, await outcomeOf(client, `${scheme}://${name}`)]).toEqual([name, 'not found']);
  }
  expect((await client.listResources()).resources).toEqual([]);
});

it('lets a pattern for tools read nothing through a template', async () => {
  const client = await clientWith(['*_report'], 'http-session');
  expect(await outcomeOf(client, 'sdk2://q3_report')).toBe('not found');
});

it('gives a key the one URI that it names, and the template that serves it', async () => {
  const client = await clientWith(['sdk2://lunch'], 'http-session');
  expect(await outcomeOf(client, 'sdk2://lunch')).toBe('note lunch');
  expect(await outcomeOf(client, 'sdk2://dinner')).toBe('not found');
  expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
    { uriTemplate: 'sdk2://{name}' },
  ]);
});

it('keeps a key inside the folder that it names', async () => {
  const client = await clientWith(['sdk1-team://all/ops/*'], 'http-session');
  expect(await outcomeOf(client, 'sdk1-team://all/ops/rota')).toBe('note rota of ops');
  expect(await outcomeOf(client, 'sdk1-team://all/ops/../hr/pay')).toBe('not found');
});

it('checks subscriptions in the same way', async () => {
  const client = await clientWith(['sdk2://*', '!sdk2://payroll'], 'http-session');
  await client.subscribeResource({ uri: 'sdk2://lunch' });
  await expect(client.subscribeResource({ uri: 'sdk2://payroll' })).rejects.toThrow('not found');
});

it('completes only to what the key may read', async () => {
  const patterns = ['sdk2*', '!sdk2://payroll', '!sdk2-team://all/payroll/*'];
  const client = await clientWith(patterns, 'http-2026');
  const complete = async (uri: string, name: string, known = {}, by = client) =>
    (
      await by.complete({
        ref: { type: 'ref/resource', uri },
        argument: { name, value: '' },
        context: { arguments: known },
      })
    ).completion;
  const team = 'sdk2-team://all/{team}/{name}';
  expect(await complete('sdk2://{name}', 'name')).toEqual({ values: ['lunch'] });
  expect(await complete('sdk2://{other}', 'other')).toEqual({ values: [] });
  expect(await complete(team, 'team')).toEqual({ values: ['lunch'] });
  expect(await complete(team, 'name', { team: 'payroll' })).toEqual({ values: [] });
  expect((await complete(team, 'name', { team: 'ops' })).values).toEqual(['lunch', 'payroll']);
  expect(await complete('sdk2://{name}', 'name', {}, await clientWith(['*'], 'sse'))).toEqual({
    values: ['lunch', 'payroll'],
    total: 2,
  });
});
