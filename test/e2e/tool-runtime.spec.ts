import { eventually } from '../support/eventually';
import { python, useTools } from './tool-fixture';

const runtime = python`
from __future__ import annotations
import asyncio, dataclasses, os, pickle, sys

print("printed at import")

@dataclasses.dataclass
class Note:
    text: str

@mcp.tool
def pickles():
    return pickle.loads(pickle.dumps(Note("kept"))).text

@mcp.tool
def prints():
    os.write(1, b"written to descriptor 1\n")
    print("printed to stderr", file=sys.stderr)
    print("printed in Москва", end="")
    return "unharmed"

loops = set()

@mcp.tool
async def count_loops():
    loops.add(asyncio.get_running_loop())
    return len(loops)

@mcp.tool
def runs_a_loop():
    return asyncio.run(asyncio.sleep(0, "ran"))

@mcp.tool
def forks(status: int | None = None):
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status is not None:
        sys.exit(status)
    return "from the child"

if __name__ == "__main__":
    mcp.run()
`;

const light = python`
import sys

@mcp.tool
def heavy_imports(names: list[str]) -> list[str]:
    return [name for name in names if name in sys.modules]
`;

const tools = useTools({ runtime }, () => ({ LANG: 'C' }));

it('runs the file as a real module', async () => {
  expect(await tools.text('pickles')).toBe('kept');
});

it('logs what the file prints', async () => {
  expect(await tools.text('prints')).toBe('unharmed');
  for (const line of ['at import', 'to descriptor 1', 'to stderr', 'in Москва']) {
    await eventually(() => expect(tools.box().output()).toContain(line));
  }
});

it('keeps one event loop, even when a sync tool runs its own in between', async () => {
  expect(await tools.text('count_loops')).toBe('1');
  expect(await tools.text('runs_a_loop')).toBe('ran');
  expect(await tools.text('count_loops')).toBe('1');
});

it('answers once when a tool forks, and lets the child exit', async () => {
  expect(await tools.text('forks')).toBe('0');
  expect(await tools.text('forks', { status: 7 })).toBe('7');
});

it('serves built-in types without importing pydantic or asyncio', async () => {
  await tools.box().mustAdd('light', light);
  // A worker that has listed its tools has imported pydantic; after a restart none has.
  await tools.box().restart();
  const client = await tools.box().connect();
  const names = ['pydantic_core', 'pydantic', 'asyncio'];
  const result = await client.callTool({ name: 'heavy_imports', arguments: { names } });
  expect(result.structuredContent).toEqual({ result: ['pydantic_core'] });
});
