import { type Box, startBox, textOf, TRANSPORTS } from '../support/box';
import type { TransportName } from '../support/client';
import { eventually } from '../support/eventually';
import { rpc2026, send } from '../support/http';
import { VARIANT } from '../support/variant';

// On E2B a library's worker takes one call at a time, and a cancellation ends it.
const itInOneWorker = VARIANT?.startsWith('e2b') ? it.skip : it;

const ASKING = `
import asyncio
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import SamplingMessage, TextContent

server = MCPServer("asking")
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
events = []

async def name_of(ctx, message):
    return (await ctx.session.elicit_form(message, FORM)).content["name"]

@server.tool()
async def interview(ctx: Context) -> str:
    question = SamplingMessage(role="user", content=TextContent(type="text", text="Hi"))
    name, said = await asyncio.gather(
        name_of(ctx, "Who?"), ctx.session.create_message([question], max_tokens=5)
    )
    await ctx.report_progress(1)
    roots = await ctx.session.list_roots()
    return f"{name}, {said.content.text}, {roots.roots[0].uri}"

@server.tool()
async def greet(tag: str, ctx: Context) -> str:
    events.append(f"{tag} began")
    try:
        return f"Hello, {await name_of(ctx, tag)}"
    finally:
        events.append(f"{tag} ended")

@server.tool()
async def make_do(ctx: Context) -> str:
    try:
        return await name_of(ctx, "Who?")
    except Exception:
        return "a stranger"

@server.tool()
def history(tag: str) -> str:
    return ", ".join(event for event in events if event.startswith(tag))

@server.prompt()
async def letter(ctx: Context) -> str:
    return f"Write to {await name_of(ctx, 'To whom?')}."
`;
const ADA = { action: 'accept', content: { name: 'Ada' } } as const;
const INPUT_SECONDS = 4;

let box: Box;

beforeAll(async () => {
  const env = { MCP_BOX_INPUT_TIMEOUT: String(INPUT_SECONDS), MCP_BOX_MAX_PARKED_CALLS: '1' };
  box = await startBox({ env });
  await box.mustAdd('asking', ASKING);
});
afterAll(() => box.stop());

async function answeringClient(transport: TransportName) {
  const capabilities = { elicitation: {}, sampling: {}, roots: {} };
  const client = await box.connect(transport, { capabilities });
  client.setRequestHandler('elicitation/create', () => ADA);
  client.setRequestHandler('roots/list', () => ({ roots: [{ uri: 'file:///project' }] }));
  client.setRequestHandler('sampling/createMessage', () => ({
    model: 'test',
    role: 'assistant',
    content: { type: 'text', text: 'Hello' },
  }));
  return client;
}

async function historyOf(tag: string) {
  return textOf(await (await box.connect()).callTool({ name: 'history', arguments: { tag } }));
}

it.each(TRANSPORTS.filter((name) => name !== 'http-sessionless'))(
  'puts the questions of a tool and a prompt to a client on %s',
  async (transport) => {
    const client = await answeringClient(transport);
    const progress: number[] = [];
    const result = await client.callTool(
      { name: 'interview' },
      { onprogress: (report) => void (report.message ?? progress.push(report.progress)) },
    );
    expect(textOf(result)).toBe('Ada, Hello, file:///project');
    if (transport.startsWith('http')) expect(progress).toEqual([1]);
    const { messages } = await client.getPrompt({ name: 'letter' });
    expect(messages).toMatchObject([{ content: { text: 'Write to Ada.' } }]);
    await client.close();
  },
);

describe('a client that cannot answer', () => {
  const greet = { name: 'greet', arguments: { tag: 'nobody' } };

  it.each(['http-2026', 'http-session', 'http-sessionless'] as const)(
    'lets the code do without, on %s',
    async (transport) => {
      const client = await box.connect(transport);
      expect(textOf(await client.callTool({ name: 'make_do' }))).toBe('a stranger');
    },
  );

  it('is told what it lacks on 2026-07-28', async () => {
    for (const request of [
      rpc2026('tools/call', greet),
      rpc2026('prompts/get', { name: 'letter' }),
    ]) {
      const { status, body } = await send(box.mcpPort, '/mcp', request);
      expect(status).toBe(400);
      expect(JSON.parse(body).error).toMatchObject({
        code: -32021,
        data: { requiredCapabilities: { elicitation: { form: {} } } },
      });
    }
  });

  it('is told what it lacks in a session', async () => {
    const result = await (await box.connect()).callTool(greet);
    expect(result.isError).toBe(true);
    expect(textOf(result)).toContain('needs a client that supports elicitation (form)');
  });
});

itInOneWorker('withdraws the question of a cancelled call', async () => {
  const client = await answeringClient('http-session');
  const cancel = new AbortController();
  let withdrawn = false;
  client.setRequestHandler('elicitation/create', (_request, { mcpReq }) => {
    mcpReq.signal.addEventListener('abort', () => (withdrawn = true));
    cancel.abort();
    return new Promise(() => undefined);
  });
  const call = client.callTool(
    { name: 'greet', arguments: { tag: 'left' } },
    { signal: cancel.signal },
  );
  await expect(call).rejects.toThrow();
  await eventually(() => expect(withdrawn).toBe(true));
  await eventually(async () => expect(await historyOf('left')).toBe('left began, left ended'));
});

describe('a parked call', () => {
  async function greet(tag: string, retry: object = {}, headers = {}) {
    const request = rpc2026('tools/call', { name: 'greet', arguments: { tag }, ...retry });
    const { body } = await send(box.mcpPort, '/mcp', {
      ...request,
      headers: { ...request.headers, ...headers },
      body: request.body.replace('Capabilities":{}', 'Capabilities":{"elicitation":{}}'),
    });
    return JSON.parse(/\{.*\}/.exec(body)![0]);
  }

  function answerTo({ result }, answer: object = ADA) {
    const [key] = Object.keys(result.inputRequests);
    return { requestState: result.requestState, inputResponses: { [key!]: answer } };
  }

  it('is resumed once, by its caller, for the same arguments', async () => {
    const retry = answerTo(await greet('once'));
    const refused = { error: { code: -32602, data: { reason: 'invalid_request_state' } } };
    expect(await greet('other', retry)).toMatchObject(refused);
    const admin = { Authorization: `Bearer ${box.adminKey}` };
    expect(await greet('once', retry, admin)).toMatchObject(refused);
    expect(textOf((await greet('once', retry)).result)).toBe('Hello, Ada');
    expect(await greet('once', retry)).toMatchObject(refused);
    expect(await historyOf('once')).toBe('once began, once ended');
  });

  it('asks again where the answer is malformed', async () => {
    const first = await greet('again');
    const second = await greet('again', answerTo(first, { action: 'maybe' }));
    expect(second.result.inputRequests).toEqual(first.result.inputRequests);
    expect(textOf((await greet('again', answerTo(second))).result)).toBe('Hello, Ada');
  });

  itInOneWorker('is bounded in number and, like a question in a session, in time', async () => {
    const silent = await answeringClient('http-session');
    silent.setRequestHandler('elicitation/create', () => new Promise(() => undefined));
    const unanswered = silent.callTool({ name: 'greet', arguments: { tag: 'silent' } });
    const retry = answerTo(await greet('late'));
    expect((await greet('extra')).error.message).toContain('MCP_BOX_MAX_PARKED_CALLS=1');

    const limit = `MCP_BOX_INPUT_TIMEOUT=${INPUT_SECONDS}`;
    expect(textOf(await unanswered)).toContain(limit);
    await eventually(async () => expect(await historyOf('late')).toBe('late began, late ended'));
    expect(await historyOf('extra')).toBe('extra began, extra ended');
    expect((await greet('late', retry)).error.message).toContain(limit);
  });
});
