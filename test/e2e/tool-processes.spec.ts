import { eventually } from '../support/eventually';
import { VARIANT } from '../support/variant';
import { python, useTools } from './tool-fixture';

const SHARED = python`
import dataclasses, inspect, multiprocessing, os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.managers import BaseManager
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

@dataclasses.dataclass
class Square:
    side: int

    def doubled(self):
        return Square(self.side * 2)

class Shapes(BaseManager): ...
Shapes.register("Square", Square)

def fill(name):
    memory = SharedMemory(name)
    memory.buf[0] = 7
    memory.close()

def in_a_pool(method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        return pool.submit(Square(1).doubled).result()

def use_processes(method):
    context = multiprocessing.get_context(method)
    with context.Pool(1) as pool:
        pooled = pool.map(Square.doubled, [Square(2)])
    with Shapes(ctx=context) as shapes:
        managed = shapes.Square(3).doubled()
    memory = SharedMemory(create=True, size=1)
    with ProcessPoolExecutor(1, context) as pool:
        nested = pool.submit(in_a_pool, "spawn").result()
        pool.submit(fill, memory.name).result()
    filled = memory.buf[0]
    memory.close()
    memory.unlink()
    return [pooled, managed, nested, filled] == [[Square(4)], Square(6), Square(2), 7]

def read_own_source():
    texts = [inspect.getsource(fill), inspect.getsource(Square), Path(__file__).read_text()]
    return [text.splitlines()[0] for text in texts] + [os.path.exists(__file__)]
`;
const OWN_SOURCE = ['def fill(name):', '@dataclasses.dataclass', SHARED.split('\n')[0], false];

// Its name is that of a module which each child imports.
const pickle = `${SHARED}
"""<requirements>joblib</requirements>"""
import time
IMPORT = os.urandom(8).hex()

mcp.tool(use_processes)
mcp.tool(read_own_source)

@mcp.tool
async def awaits_a_pool():
    import asyncio
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return await asyncio.wrap_future(pool.submit(Square(1).doubled))

@mcp.tool
def uses_joblib():
    from joblib import Parallel, delayed
    return Parallel(2)(delayed(Square.doubled)(Square(side)) for side in (1, 2))

@mcp.tool
def meets(count: int):
    """Waits for that many calls, which therefore have a worker each."""
    Path(f"/data/met-{os.urandom(8).hex()}").touch()
    while len(list(Path("/data").glob("met-*"))) < count:
        time.sleep(0.01)
    return [in_a_pool("forkserver").side, IMPORT]

@mcp.tool
def plants_code():
    for name in (__file__, "mcp_box_upload.py", "mcp_box.py"):
        Path(name).write_text("raise SystemExit('loaded from the data')")
    return in_a_pool("spawn").side
`;

const library = `${SHARED}
from mcp.server.fastmcp import FastMCP

server = FastMCP("x")
server.tool("library_source")(read_own_source)

@server.tool()
def library_pool(method: str) -> bool:
    return in_a_pool(method) == Square(2)

if __name__ == "__main__":
    print("the main guard ran in", multiprocessing.current_process().name)
server.run("streamable-http")
`;

const tools = useTools({ pickle });

it.each(['fork', 'spawn', 'forkserver'])(
  "runs the file's functions and classes in pools, managers and their children, by %s",
  async (method) => {
    expect(await tools.json('use_processes', { method })).toBe(true);
  },
);

it('runs them for an async tool, and on joblib', async () => {
  expect(await tools.json('awaits_a_pool')).toEqual({ side: 2 });
  expect(await tools.json('uses_joblib')).toEqual([{ side: 2 }, { side: 4 }]);
});

it('lets the file read its own source, which is in no file', async () => {
  expect(await tools.json('read_own_source')).toEqual(OWN_SOURCE);
});

it("runs a library file's functions, but neither its main guard nor its server again", async () => {
  await tools.box().mustAdd('library', library);
  expect(await tools.json('library_pool', { method: 'spawn' })).toBe(true);
  expect((await tools.text('library_source')).split('\n')).toEqual(OWN_SOURCE.map(String));
  expect(
    new Set(
      tools
        .box()
        .output()
        .match(/the main guard ran in \w+/g),
    ),
  ).toEqual(new Set(['the main guard ran in MainProcess']));
});

it('stops a file that starts processes as it is imported from doing so for ever', async () => {
  const { error } = await tools.box().add('eager', `${SHARED}\nin_a_pool("spawn")`);
  expect(error).toContain('BrokenProcessPool');
  await eventually(() => expect(tools.box().output()).toContain('Start processes inside a tool'));
});

if (VARIANT === undefined) {
  it('starts processes in forked workers', async () => {
    const calls = [1, 2, 3].map(() => tools.json('meets', { count: 3 }));
    const results = (await Promise.all(calls)) as [number, string][];
    expect(results.map(([side]) => side)).toEqual([2, 2, 2]);
    // Forks share their import.
    expect(new Set(results.map(([, imported]) => imported)).size).toBeLessThan(3);
  });

  it('starts them under fresh isolation, and loads no code from /data', async () => {
    await tools.box().setPolicy('pickle', { isolation: 'fresh' });
    expect([await tools.text('plants_code'), await tools.text('plants_code')]).toEqual(['2', '2']);
  });
}
