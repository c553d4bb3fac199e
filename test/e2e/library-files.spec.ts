import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { VARIANT } from '../support/variant';
import { callWithForm } from './files-fixture';

// E2B takes one call at a time, and cannot cancel it.
const itOnDuplex = VARIANT?.startsWith('e2b') ? it.skip : it;

const HEAD = 'from mcp.server.fastmcp import FastMCP\n';
const tool = (server: string, name: string) =>
  `@${server}.tool()\ndef ${name}() -> str:\n    return "${name}"\n`;

let box: Box;
let client: Client;
const text = async (name: string, args = {}) =>
  textOf(await client.callTool({ name, arguments: args }));

beforeAll(async () => {
  box = await startBox({ env: { MCP_BOX_CALL_TIMEOUT: '2', MCP_BOX_MAX_RESULT: '64KiB' } });
  client = await box.connect();
  await box.mustAdd(
    'limits',
    `${HEAD}import asyncio, contextlib, os, time
@contextlib.asynccontextmanager
async def lifespan(_):
    yield
    print("tidied up")
mcp = FastMCP("x", lifespan=lifespan)
worker = os.urandom(8).hex()
@mcp.tool()
async def work(wait: float = 0, block: float = 0, size: int = 1, crash: bool = False) -> str:
    await asyncio.sleep(wait)
    time.sleep(block)
    if crash:
        os._exit(7)
    return worker * size
`,
  );
}, 240_000);
afterAll(() => box.stop());

it('takes a File from a form, and returns one as JSON with its content', async () => {
  await box.mustAdd(
    'reader',
    `${HEAD}from mcp_box import File
mcp = FastMCP("x")
@mcp.tool()
def read_upload(data: File) -> File:
    return data
`,
  );
  const { body } = await callWithForm(box, 'read_upload', [['data', new File(['abc'], 'a.txt')]]);
  expect(JSON.parse(textOf(body))).toMatchObject({ name: 'a.txt', content: 'YWJj' });
});

it.each([
  [
    'ready_made',
    'from mcp.server.fastmcp import Context\n@mcp.tool\ndef ready_made(ctx: Context): ...',
  ],
  ['imported', 'import mcp.types\nfrom mcp_box import mcp\n@mcp.tool\ndef imported(): ...'],
  [
    'beside_a_star',
    `${HEAD}mcp = x = FastMCP("x")\nfrom mcp_box import *\nassert mcp is x\n${tool('x', 'beside_a_star')}`,
  ],
  [
    'by_a_parameter',
    `${HEAD}def register(mcp):\n    mcp.tool('by_a_parameter')(lambda: 1)\nserver = FastMCP("x")\nregister(server)`,
  ],
  [
    'under_uvicorn',
    `${HEAD}import uvicorn\nserver = FastMCP("x")\n${tool('server', 'under_uvicorn')}
app = server.sse_app()\nuvicorn.run("file:app", port=1)\nraise SystemExit("never reached")`,
  ],
  [
    'needs_arguments',
    `${HEAD}import argparse\nx = FastMCP("x")\n${tool('x', 'needs_arguments')}
if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("port")
    x.run(port=parser.parse_args().port)`,
  ],
])('finds the server of %s', async (name, code) => {
  expect(await box.add(name, code)).toMatchObject({ result: 0, tools: [name] });
});

it('serves a low-level server with pages of prompts and no tool', async () => {
  await box.mustAdd(
    'low',
    `import asyncio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
async def main():
    low = Server("x")
    @low.list_prompts()
    async def prompts(request: types.ListPromptsRequest) -> types.ListPromptsResult:
        name = request.params and request.params.cursor or "one"
        return types.ListPromptsResult(prompts=[types.Prompt(name=name)], nextCursor={"one": "two"}.get(name))
    @low.completion()
    async def complete(ref, argument, context):
        return types.Completion(values=[argument.value + "!"])
    async with stdio_server() as streams:
        await low.run(*streams, low.create_initialization_options())
asyncio.run(main())`,
  );
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(['one', 'two']);
  const ref = { type: 'ref/prompt', name: 'two' } as const;
  const { completion } = await client.complete({ ref, argument: { name: 'a', value: 'b' } });
  expect(completion.values).toEqual(['b!']);
});

it.each([
  ['a missing module', `${HEAD}\nimport bs4`, /bad.py", line 3[^]*<requirements>\nbeautifulsoup4/],
  ['two servers', `${HEAD}a, b = FastMCP("a"), FastMCP("b")`, /2 servers and runs none/],
  [
    'a lifespan that fails',
    `${HEAD}import contextlib\n@contextlib.asynccontextmanager\nasync def life(_):\n    yield 1 / 0\nFastMCP("x", lifespan=life).run()`,
    /bad.py", line 5[^]*ZeroDivisionError/,
  ],
])('refuses a file with %s', async (_, code, message) => {
  expect((await box.add('bad', code)).error).toMatch(message);
});

itOnDuplex('keeps a worker whose call stops on time-out, or returns too much', async () => {
  const worker = await text('work');
  expect(await text('work', { wait: 600 })).toContain('timed out after 2 s');
  expect(await text('work', { size: 10_000 })).toContain('MCP_BOX_MAX_RESULT');
  expect(await text('work')).toBe(worker);
});

it.each([
  [{ block: 600 }, 'timed out after 2 s'],
  [{ crash: true }, 'exited with status 7'],
])('replaces the worker after %j', async (args, message) => {
  const before = await text('work');
  expect(await text('work', args)).toContain(message);
  const after = await text('work');
  expect(after).toMatch(/^[0-9a-f]{16}$/);
  expect(after).not.toBe(before);
});

itOnDuplex('ends the lifespan when the upload is removed', async () => {
  await text('work');
  const from = box.output().length;
  await box.remove('limits');
  await eventually(() => expect(box.output().slice(from)).toContain('tidied up'));
});
