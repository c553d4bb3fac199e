import { randomBytes } from 'node:crypto';
import { type Box, textOf } from '../support/box';
import { eventually } from '../support/eventually';

/**
 * An upload whose tools run the statements that they are given, and return `result` or the id of
 * their process. Calls wait for each other through files in /data, so no test depends on a clock.
 */
export const runner = (name: string, prelude = '') => `
import asyncio, os, textwrap, time, uuid
from mcp_box import Context, box

IMPORT = uuid.uuid4().hex
state = {}
${prelude}

def arrive(gate):
    open(f"{gate}.{uuid.uuid4().hex}", "w").close()

def count(gate):
    return sum(name.startswith(gate + ".") for name in os.listdir())

def wait(gate, calls=1):
    while count(gate) < calls:
        time.sleep(0.05)

async def until(gate, calls=1):
    while count(gate) < calls:
        await asyncio.sleep(0.1)

@mcp.tool
def ${name}(ctx: Context, code: str = "") -> str:
    scope = {**globals(), "ctx": ctx, "result": f"{IMPORT}/{os.getpid()}"}
    exec(code, scope)
    return str(scope["result"])

@mcp.tool
async def ${name}_async(ctx: Context, code: str = "") -> str:
    scope = {**globals(), "ctx": ctx, "result": f"{IMPORT}/{os.getpid()}"}
    exec("async def body():\\n    global result\\n" + textwrap.indent(code, "    "), scope)
    await scope["body"]()
    return str(scope["result"])
`;

export const PROCESS = /^[\da-f]{32}\/\d+$/;

export const unique = () => `g${randomBytes(6).toString('hex')}`;

export const times = (count: number, call: (index: number) => any) =>
  Array.from({ length: count }, (_, index) => call(index));

export async function newCaller(box: Box, name = unique()) {
  const { id, key } = await box.must('POST', '/keys', { name, tools: ['*'] });
  const client = await box.connect('http-session', { key });
  const run = async (tool: string, code = '', options = {}) => {
    const result = await client.callTool({ name: tool, arguments: { code } }, options);
    return `${result.isError ? 'error: ' : ''}${textOf(result)}`;
  };
  /** Starts a call, and waits until it runs. */
  const begin = async (tool: string, code: string) => {
    const [marker, controller] = [unique(), new AbortController()];
    const outcome = run(tool, `print("${marker}")\n${code}`, { signal: controller.signal }).catch(
      () => 'cancelled',
    );
    await eventually(() => expect(box.output()).toContain(`stdout: ${marker}`));
    return { outcome, cancel: () => controller.abort() };
  };
  return { id, run, begin };
}

export async function metric(box: Box, name: string) {
  const headers = { Authorization: `Bearer ${box.adminKey}` };
  const text = await (await box.admin('/metrics', { headers })).text();
  return Number(new RegExp(`^mcp_box_${name} (.+)`, 'm').exec(text)?.[1]);
}
