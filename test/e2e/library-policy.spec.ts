import type { Client } from '@modelcontextprotocol/client';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { VARIANT } from '../support/variant';

// The other backends refuse these policies.
const itOnBwrap = VARIANT && VARIANT !== 'postgres' ? it.skip : it;

const CODE = `from mcp.server.fastmcp import FastMCP
import asyncio, os
mcp = FastMCP("x")
worker = os.urandom(8).hex()
print("worker started")

@mcp.tool()
async def work(wait: float = 0) -> str:
    await asyncio.sleep(wait)
    return worker

@mcp.resource("leak://{how}")
def leak(how: str) -> str:
    print("printed", os.environ["TOKEN"])
    if how == "error":
        raise ValueError(os.environ["TOKEN"])
    return os.environ["TOKEN"]
`;

let box: Box;
let client: Client;
const work = async (wait = 0) =>
  textOf(await client.callTool({ name: 'work', arguments: { wait } }));

beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('server', CODE);
  client = await box.connect('http-2026', { key: box.adminKey });
}, 240_000);
afterAll(() => box.stop());

itOnBwrap('masks a secret in results, errors and the log, and keeps to the time-out', async () => {
  await box.setSecret('TOKEN', 'hunter2-hunter2');
  await box.setPolicy('server', { secrets: ['TOKEN'], timeout: 1 });
  expect((await client.readResource({ uri: 'leak://text' })).contents).toMatchObject([
    { text: '***' },
  ]);
  await expect(client.readResource({ uri: 'leak://error' })).rejects.toThrow('***');
  await eventually(() => expect(box.output()).toContain('printed ***'));
  expect(box.output()).not.toContain('hunter2');
  expect(await work(600)).toContain("the policy's timeout");
});

it('spreads calls over as many workers as the policy asks for', async () => {
  await box.setPolicy('server', { workers: 2 });
  let workers = new Set<string>();
  while (workers.size < 2) workers = new Set(await Promise.all([0.2, 0.2, 0.2, 0.2].map(work)));
  expect([...workers].join()).toMatch(/^[0-9a-f]{16},[0-9a-f]{16}$/);
});

itOnBwrap(
  'gives each call a new worker where isolation is fresh, and starts it ahead',
  async () => {
    await box.setPolicy('server', { isolation: 'fresh' });
    const from = box.output().length;
    const starts = () => box.output().slice(from).split('worker started').length - 1;
    const first = await work();
    await eventually(() => expect(starts()).toBe(2), 30_000);
    const second = await work();
    expect(second).toMatch(/^[0-9a-f]{16}$/);
    expect(second).not.toBe(first);
  },
);
