import { rmSync } from 'node:fs';
import { type Box, startBox, tempDirectory } from '../support/box';
import { sendProject, writeFiles } from '../support/projects';
import { LIBRARY } from './runbook-fixture';
import { python } from './tool-fixture';

/** Each tool reads the caller in several places. `X_` stands for the upload's name. */
const READERS = python`
import asyncio, threading
from concurrent.futures import ThreadPoolExecutor
from mcp_box import box

def who():
    try:
        return " ".join([box.caller.id, box.caller.name, *box.caller.roles])
    except RuntimeError as error:
        return str(error)

AT_IMPORT = who()
pool = ThreadPoolExecutor(2)

@mcp.tool()
def X_quick() -> list[str]:
    return [who()]

@mcp.tool()
def X_threads() -> list[str]:
    seen = []
    thread = threading.Thread(target=lambda: seen.append(who()))
    thread.start()
    thread.join()
    return [*seen, pool.submit(who).result()]

@mcp.tool()
async def X_tasks() -> list[str]:
    async def later():
        await asyncio.sleep(0.02)
        return who()
    return [who(), *await asyncio.gather(later(), asyncio.to_thread(who)), who()]

@mcp.tool()
def X_nested(tool: str, arguments: dict) -> list[str]:
    return box.call(tool, **arguments)

asked, answers = threading.Event(), []

@mcp.tool()
def X_leave() -> list[str]:
    answers.append(pool.submit(lambda: asked.wait() and who()))
    return [AT_IMPORT]

@mcp.tool()
def X_collect() -> list[str]:
    asked.set()
    return [answers.pop().result()]
`;

const GRANTS = { grants: [{ tools: ['*'] }] };
const UPLOADS = {
  warm: ['', GRANTS],
  shared: ['', { isolation: 'shared', workers: 1 }],
  fresh: ['', { isolation: 'fresh' }],
  library: [LIBRARY, { isolation: 'shared', workers: 1, ...GRANTS }],
} as const;

let box: Box;
let people: { key: string; expected: string }[];
const scratch = tempDirectory();
const call = async (key: string, tool: string, args = {}) =>
  (await box.must('POST', `/call/${tool}`, args, { key })).structuredContent.result;

beforeAll(async () => {
  box = await startBox();
  await box.must('PUT', '/roles/sre', { tools: ['*'] });
  const ada = await box.must('POST', '/keys', { name: 'Adá', roles: ['sre'] });
  const bo = await box.must('POST', '/keys', { name: 'bo', tools: ['*'] });
  people = [
    { key: ada.key, expected: `${ada.id} Adá sre` },
    { key: bo.key, expected: `${bo.id} bo` },
    { key: box.adminKey, expected: 'admin admin' },
  ];
  for (const [name, [header, policy]] of Object.entries(UPLOADS))
    await box.must(
      'PUT',
      `/tools/${name}?policy=${JSON.stringify(policy)}`,
      header + READERS.replaceAll('X_', `${name}_`),
    );
  const files = { 'server.py': READERS.replaceAll('X_', 'project_') };
  await box.mustPutSource('project', {
    source: await sendProject(box, writeFiles(scratch, files)),
  });
});

afterAll(async () => {
  await box.stop();
  rmSync(scratch, { recursive: true });
});

it.each([...Object.keys(UPLOADS), 'project'])(
  'names each caller of concurrent calls: %s',
  async (name) => {
    // Enough quick calls that they are sent in batches.
    const tools = [...Array(name === 'shared' ? 40 : 1).fill('quick'), 'threads', 'tasks', 'tasks'];
    await Promise.all(
      tools.flatMap((tool) =>
        people.map(async ({ key, expected }) =>
          expect([...new Set(await call(key, `${name}_${tool}`))]).toEqual([expected]),
        ),
      ),
    );
  },
);

it('names whoever made the outermost call', async () => {
  const inner = { tool: 'library_nested', arguments: { tool: 'shared_quick', arguments: {} } };
  for (const { key, expected } of people.slice(0, 2))
    expect(await call(key, 'warm_nested', inner)).toEqual([expected]);
});

it.each(['shared', 'library'])(
  'never names the next caller to what a call left running: %s',
  async (name) => {
    expect(await call(people[0]!.key, `${name}_leave`)).toEqual([
      expect.stringContaining('only in a call'),
    ]);
    expect(await call(people[1]!.key, `${name}_collect`)).toEqual([
      expect.stringContaining('not part of a running call'),
    ]);
  },
);
