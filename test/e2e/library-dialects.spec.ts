import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { VARIANT } from '../support/variant';

// E2B takes one call at a time, and cannot cancel it.
const itOnDuplex = VARIANT?.startsWith('e2b') ? it.skip : it;

const IMPORTS = {
  sdk1: 'from mcp.server.fastmcp import Context, FastMCP as Server',
  sdk2: 'from mcp.server.mcpserver import Context, MCPServer as Server',
  fast: 'from fastmcp import Context, FastMCP as Server',
};

const SIGN_IN = {
  mode: 'url',
  message: 'Sign in first',
  url: 'https://example.com/sign-in',
  elicitationId: 'e1',
};

const file = (id: keyof typeof IMPORTS) => `${IMPORTS[id]}
import argparse, asyncio, os, sys
from contextlib import asynccontextmanager
from mcp import types
from mcp.shared.exceptions import UrlElicitationRequiredError
from pydantic import BaseModel

worker = os.urandom(8).hex()
starts = []
met = asyncio.Event()

@asynccontextmanager
async def lifespan(_):
    starts.append(1)
    yield {}

anything = Server("x", lifespan=lifespan)

class Name(BaseModel):
    name: str

@anything.tool(annotations={"parameters": {"n": {"description": "A number"}, "gone": {}}})
def ${id}_about(n: int) -> str:
    os.write(1, b"${id} wrote this\\n")
    return f"{n + 1} {len(starts)} {mode} {__file__ == os.getcwd() + '/${id}.py'}"

@anything.tool()
async def ${id}_meet(first: bool, ctx: Context) -> str:
    await ctx.report_progress(1 if first else 2)
    await met.wait() if first else met.set()
    return "met"

@anything.tool()
async def ${id}_greet(ctx: Context) -> str:
    wanted = types.ClientCapabilities(elicitation=types.ElicitationCapability())
    if not ctx.session.check_client_capability(wanted):
        return "Hello, stranger"
    await ctx.info("asking")
    return f"Hello, {(await ctx.elicit('Who?', Name)).data.name}"

@anything.tool()
async def ${id}_worker(seconds: float, ctx: Context) -> str:
    await ctx.report_progress(0)
    await asyncio.sleep(seconds)
    return worker

@anything.tool()
def ${id}_exit() -> str:
    sys.exit(3)

signed_in = set()

@anything.tool()
def ${id}_sign_in(user: str) -> str:
    if user in signed_in:
        return f"Welcome, {user}"
    if user == "Ada":
        signed_in.add(user)
    raise UrlElicitationRequiredError([types.ElicitRequestURLParams.model_validate(${JSON.stringify(SIGN_IN)})])

@anything.resource("${id}://notes/{name}")
def note(name: str) -> str:
    return f"Note {name}"

@anything.prompt()
def ${id}_prompt(topic: str) -> str:
    return f"Explain {topic}"

if hasattr(types, "InputRequiredResult"):
    def rounds(ctx):
        if ctx.input_responses:
            return f"{ctx.request_state} {ctx.input_responses['who'].content['name']}"
        form = types.ElicitRequestFormParams(message="Who?", requested_schema=Name.model_json_schema())
        asked = {"who": types.ElicitRequest(params=form)}
        return types.InputRequiredResult(input_requests=asked, request_state="Welcome,")

    @anything.tool()
    def ${id}_rounds(ctx: Context) -> str | types.InputRequiredResult:
        return rounds(ctx)

    @anything.prompt()
    def ${id}_asking(ctx: Context):
        return rounds(ctx)

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--mode", default="usual")
    mode = parser.parse_args().mode
    anything.run(transport="streamable-http")
`;

let box: Box;
let client: Client;
const text = async (name: string, args = {}, options = {}, through = client) =>
  textOf(await through.callTool({ name, arguments: args }, options));

async function answeringClient(transport: 'http-session' | 'http-2026') {
  const answering = await box.connect(transport, { capabilities: { elicitation: { form: {} } } });
  answering.setRequestHandler('elicitation/create', () => ({
    action: 'accept',
    content: { name: 'Ada' },
  }));
  return answering;
}

const ids = Object.keys(IMPORTS) as (keyof typeof IMPORTS)[];

beforeAll(async () => {
  box = await startBox();
  await Promise.all(ids.map((id) => box.mustAdd(id, file(id))));
  client = await box.connect('http-session');
}, 240_000);
afterAll(() => box.stop());

describe.each(ids)('a file on %s', (id) => {
  it('runs as a script, with one lifespan, exact numbers and its output in the log', async () => {
    expect(await text(`${id}_about`, { n: '9007199254740992' })).toBe(
      '9007199254740993 1 usual True',
    );
    await eventually(() => expect(box.output()).toContain(`stdout: ${id} wrote this`));
  });

  it('has its parameters described', async () => {
    const tool = (await client.listTools()).tools.find(({ name }) => name === `${id}_about`);
    expect(tool?.inputSchema.properties).toMatchObject({ n: { description: 'A number' } });
  });

  it('serves templates and prompts', async () => {
    const { contents } = await client.readResource({ uri: `${id}://notes/a` });
    expect(contents).toMatchObject([{ text: 'Note a' }]);
    const prompt = await client.getPrompt({ name: `${id}_prompt`, arguments: { topic: 'tides' } });
    expect(prompt.messages).toMatchObject([{ content: { text: 'Explain tides' } }]);
    await expect(client.getPrompt({ name: `${id}_prompt` })).rejects.toThrow();
  });

  itOnDuplex('runs calls side by side, each with its own progress', async () => {
    const seen: Record<string, number[]> = { true: [], false: [] };
    const meet = (first: boolean) =>
      text(`${id}_meet`, { first }, { onprogress: (p: any) => seen[`${first}`]!.push(p.progress) });
    const waiting = meet(true);
    await eventually(() => expect(seen.true).toEqual([1]));
    expect(await Promise.all([waiting, meet(false)])).toEqual(['met', 'met']);
    expect(seen).toEqual({ true: [1], false: [2] });
  });

  it.each(['http-session', 'http-2026'] as const)('asks a client on %s', async (transport) => {
    const answering = await answeringClient(transport);
    expect(await text(`${id}_greet`, {}, {}, answering)).toBe('Hello, Ada');
    if (id === 'sdk1') return;
    expect(await text(`${id}_rounds`, {}, {}, answering)).toBe('Welcome, Ada');
    const { messages } = await answering.getPrompt({ name: `${id}_asking` });
    expect(messages).toMatchObject([{ content: { text: 'Welcome, Ada' } }]);
  });

  it('sees that a client cannot be asked', async () => {
    expect(await text(`${id}_greet`)).toBe('Hello, stranger');
  });

  itOnDuplex('keeps its worker through a cancellation and a sys.exit()', async () => {
    const before = await text(`${id}_worker`, { seconds: 0 });
    const abort = new AbortController();
    const options = { signal: abort.signal, onprogress: () => abort.abort() };
    await expect(text(`${id}_worker`, { seconds: 600 }, options)).rejects.toThrow();
    expect(await text(`${id}_exit`)).toContain('sys.exit(3)');
    expect(await text(`${id}_worker`, { seconds: 0 })).toBe(before);
  });
});

// `fastmcp` itself makes an error result of it.
describe.each(['sdk1', 'sdk2'])('a file on %s that raises the URL-elicitation error', (id) => {
  const name = `${id}_sign_in`;
  const direct = { name, arguments: { user: 'Bob' } };

  it.each(['http-session', 'http-sessionless', 'sse'] as const)('passes it on %s', async (on) => {
    const through = await box.connect(on);
    for (const request of [direct, { name: 'call_tool', arguments: direct }]) {
      await expect(through.callTool(request)).rejects.toMatchObject({
        code: -32042,
        data: { elicitations: [SIGN_IN] },
      });
    }
  });

  it('asks a 2026 client to open the URL, and runs again if the user agrees', async () => {
    const through = await box.connect('http-2026', { capabilities: { elicitation: { url: {} } } });
    const actions = ['accept', 'decline'] as const;
    const urls: unknown[] = [];
    through.setRequestHandler('elicitation/create', ({ params }: any) => ({
      action: actions[urls.push(params.url) - 1]!,
    }));
    expect(await text(name, { user: 'Ada' }, {}, through)).toBe('Welcome, Ada');
    expect(await text('call_tool', direct, {}, through)).toContain('did not agree');
    expect(urls).toEqual([SIGN_IN.url, SIGN_IN.url]);
    await expect((await box.connect('http-2026')).callTool(direct)).rejects.toThrow(
      'elicitation (url)',
    );
  });

  it('gives REST an error result with the URL', async () => {
    const result = await box.must('POST', `/call/${name}`, direct.arguments);
    expect(result.isError).toBe(true);
    expect(textOf(result)).toContain(`Sign in first: ${SIGN_IN.url}`);
  });
});
