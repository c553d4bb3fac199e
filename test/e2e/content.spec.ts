import { type Box, startBox, TRANSPORTS } from '../support/box';
import { eventually } from '../support/eventually';

const HEAD = `
from mcp.server.mcpserver import MCPServer
from mcp.types import Completion
server = MCPServer("test")
`;
const NOTES = `${HEAD}
@server.resource("notes://index")
def index() -> str:
    return "all notes"

@server.resource("notes://{title}")
def note(title: str) -> str:
    return f"note {title}"

@server.prompt()
def review(topic: str) -> str:
    return f"Review {topic}."

@server.completion()
async def complete(ref, argument, context):
    return Completion(values=[f"{argument.value} for {ref.type}"])
`;
const DRAFTS = `${HEAD}
@server.resource("notes://draft-{title}")
def draft(title: str) -> str:
    return f"draft {title}"

@server.prompt()
def polish(text: str) -> str:
    return text
`;

let box: Box;

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_MAX_SUBSCRIPTIONS: '2' } });
  await box.mustAdd('notes', NOTES);
});
afterAll(() => box.stop());

// Each stdio client starts a server of its own, and both revisions share their handlers with HTTP.
it.each(TRANSPORTS.filter((name) => name !== 'stdio'))('serves them all over %s', async (name) => {
  const client = await box.connect(name);
  expect((await client.listResources()).resources).toMatchObject([{ uri: 'notes://index' }]);
  expect((await client.listResourceTemplates()).resourceTemplates).toMatchObject([
    { uriTemplate: 'notes://{title}' },
  ]);
  expect((await client.listPrompts()).prompts).toMatchObject([{ name: 'review' }]);

  const read = async (uri: string) => (await client.readResource({ uri })).contents;
  expect(await read('notes://index')).toMatchObject([{ text: 'all notes' }]);
  expect(await read('notes://milk')).toMatchObject([{ text: 'note milk' }]);
  const { messages } = await client.getPrompt({ name: 'review', arguments: { topic: 'this' } });
  expect(messages).toMatchObject([{ content: { text: 'Review this.' } }]);
  for (const ref of [
    { type: 'ref/prompt', name: 'review' },
    { type: 'ref/resource', uri: 'notes://{title}' },
  ] as const) {
    const { completion } = await client.complete({ ref, argument: { name: 'x', value: 'mi' } });
    expect(completion.values).toEqual([`mi for ${ref.type}`]);
  }

  await expect(read('other://x')).rejects.toThrow('Resource not found: other://x');
  await expect(client.getPrompt({ name: 'other' })).rejects.toThrow('Unknown prompt: other');
  await client.close();
});

it('refuses an upload whose template another has', async () => {
  const { error } = await box.add('copy', DRAFTS.replace('draft-{title}', '{title}'));
  expect(error).toContain('The resource template "notes://{title}" is taken by the upload "notes"');
  expect((await (await box.connect()).listPrompts()).prompts).toHaveLength(1);
});

it('shares out reads between uploads, and tells clients as they come and go', async () => {
  const clients = await Promise.all([box.connect(), box.connect('sse'), box.connect('http-2026')]);
  const [session, , modern] = clients;
  const heard = clients.map((client) => {
    const lists: string[] = [];
    for (const list of ['tools', 'prompts', 'resources'] as const) {
      client.setNotificationHandler(`notifications/${list}/list_changed`, () => {
        lists.push(list);
      });
    }
    return lists;
  });
  await modern.listen({ promptsListChanged: true, resourcesListChanged: true });
  const updated: string[] = [];
  session.setNotificationHandler('notifications/resources/updated', ({ params }) => {
    updated.push(params.uri);
  });
  const uri = 'notes://draft-1';
  await session.subscribeResource({ uri });
  await session.subscribeResource({ uri: 'notes://index' });
  await expect(session.subscribeResource({ uri: 'notes://third' })).rejects.toThrow(
    'MCP_BOX_MAX_SUBSCRIPTIONS=2',
  );

  await box.mustAdd('drafts', DRAFTS);
  await eventually(() => expect(heard).toEqual(clients.map(() => ['prompts', 'resources'])));
  await eventually(() => expect(updated).toEqual([uri]));
  expect((await session.readResource({ uri })).contents).toMatchObject([{ text: 'draft 1' }]);
  const { completion } = await session.complete({
    ref: { type: 'ref/prompt', name: 'polish' },
    argument: { name: 'text', value: '' },
  });
  expect(completion.values).toEqual([]);

  await session.unsubscribeResource({ uri });
  await box.remove('drafts');
  await eventually(() => expect(heard.map((lists) => lists.length)).toEqual([4, 4, 4]));
  expect((await session.readResource({ uri })).contents).toMatchObject([{ text: 'note draft-1' }]);
  expect(updated).toEqual([uri]);
});
