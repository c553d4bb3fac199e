import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { metric, newCaller, PROCESS, runner, times, unique } from './pool-fixture';

let box: Box;

beforeAll(async () => {
  box = await startBox();
  await box.mustAdd('job', runner('job'));
});
afterAll(() => box.stop());

const distinct = (values: string[]) => new Set(values).size;
const importOf = (process: string) => process.split('/')[0];

/** Each call ends only once all of them are running. */
async function meet(run: any, tool: string, count: number, then = '') {
  const gate = unique();
  const wait = tool.endsWith('async') ? 'await until' : 'wait';
  const code = `arrive("${gate}"); ${wait}("${gate}", ${count}); ${then}`;
  return Promise.all(times(count, () => run(tool, code)));
}

describe('async calls', () => {
  it("share one caller's event loop", async () => {
    const { run, begin } = await newCaller(box);
    const first = await begin('job_async', 'state["e"] = asyncio.Event(); await state["e"].wait()');
    const second = await run('job_async', 'state["e"].set()');
    expect(second).toMatch(PROCESS);
    expect(await first.outcome).toBe(second);
  });

  it('each keep their own output, progress and nested calls', async () => {
    await box.mustAdd('outer', runner('outer'));
    await box.setPolicy('outer', { grants: [{ tools: ['job'] }] });
    const { run } = await newCaller(box, 'mixer');
    const heard = times(12, () => []);
    const results = await Promise.all(
      times(12, (n) =>
        run(
          'outer_async',
          `arrive("mix"); await until("mix", 12); print("line ${n}"); await ctx.report_progress(${n})\n` +
            `await asyncio.to_thread(print, "thread ${n}")\n` +
            `result = await asyncio.to_thread(box.call, "job", code="result = 'inner ${n}'")`,
          { onprogress: ({ progress }) => heard[n].push(progress) },
        ),
      ),
    );
    expect(results).toEqual(times(12, (n) => expect.stringContaining(`inner ${n}`)));
    expect(heard).toEqual(times(12, (n) => [n]));
    await eventually(async () => {
      const { items: calls } = await box.must('GET', '/calls?tool=outer_async');
      const outputs = calls.map(({ output }) => [output].flat().join('\n').trim());
      expect(outputs.sort()).toEqual(times(12, (n) => `line ${n}\nthread ${n}`).sort());
    });
  });

  it.each([
    ['waits', 'await asyncio.sleep(600)'],
    ['blocks the loop', 'getattr(time, "sleep")(600)'],
    ['spins', 'n = 0\n  while True: n += 1'],
  ])('end alone when one that %s is cancelled, and the worker lives on', async (_, code) => {
    const { run, begin } = await newCaller(box);
    const gate = unique();
    await box.mustAdd(gate, runner(gate));
    const other = await begin(`${gate}_async`, `await until("stopped")`);
    const cancelled = await begin(`${gate}_async`, `try:\n  ${code}\nfinally: arrive("stopped")`);
    cancelled.cancel();
    const worker = await other.outcome;
    expect(worker).toMatch(PROCESS);
    expect(await run(`${gate}_async`)).toBe(worker);
  });

  it('finish before their worker is killed for a call that will not stop', async () => {
    const { run, begin } = await newCaller(box);
    const gate = unique();
    const other = await begin('job_async', `await until("${gate}")`);
    const stubborn = await begin(
      'job_async',
      'while True:\n  try: await asyncio.sleep(600)\n  except BaseException: print("not stopping")',
    );
    stubborn.cancel();
    await eventually(() => expect(box.output()).toContain('not stopping'));
    const next = await run('job_async', `arrive("${gate}")`);
    const old = await other.outcome;
    expect([old, next]).toEqual(times(2, () => expect.stringMatching(PROCESS)));
    expect(next).not.toBe(old);
    expect(await run('job_async')).toBe(next);
  });

  it('are told how their worker crashed, and none runs twice', async () => {
    const { run } = await newCaller(box);
    const gate = unique();
    const code = (n: number) =>
      `open("${gate}", "a").write("${n} "); ${n % 5 === 4 ? 'os._exit(3)' : 'await asyncio.sleep(0.2)'}`;
    const outcomes = await Promise.all(times(40, (n) => run('job_async', code(n))));
    for (const outcome of outcomes.filter((each) => !PROCESS.test(each))) {
      expect(outcome).toMatch(/exited with status 3/);
    }
    const ran = (await run('job', `result = open("${gate}").read().strip()`)).split(' ');
    expect(distinct(ran)).toBe(ran.length);
  });

  it('time out one by one', async () => {
    await box.mustAdd('timed', runner('timed'));
    await box.setPolicy('timed', { timeout: 2 });
    const { run } = await newCaller(box);
    const worker = await run('timed_async');
    expect(await run('timed_async', 'await asyncio.sleep(600)')).toMatch(/timed out after 2 s/);
    expect(await run('timed_async')).toBe(worker);
  });

  it('get further workers when they block the loop, and each runs once', async () => {
    await box.mustAdd('blocker', runner('blocker'));
    const { run } = await newCaller(box);
    const code = 'arrive("block"); wait("block", 6)';
    expect(distinct(await Promise.all(times(6, () => run('blocker_async', code))))).toBe(6);
    expect(await run('blocker', 'result = count("block")')).toBe('6');
  });

  // Calls that have started on one loop cannot move, so these must be known to block beforehand.
  it.each([
    ['a method', 'class Api:\n  def get(self, code): wait(code, 4)\napi = Api()', 'api.get(code)'],
    ['a local import', '', 'import time as t\n    while count(code) < 4: t.sleep(0.05)'],
    [
      'a library',
      'library = {"__name__": "library", "wait": wait}\n' +
        'exec("def get(code): wait(code, 4)", library)\nget = library["get"]',
      'get(code)',
    ],
  ])('get a worker each when they await, and then block through %s', async (_, helper, block) => {
    const name = unique();
    const tool = `@mcp.tool
async def ${name}_late(code: str) -> int:
    await asyncio.sleep(0.2)
    arrive(code)
    ${block}
    return os.getpid()
`;
    await box.mustAdd(name, [runner(name), helper, tool].join('\n'));
    await box.setPolicy(name, { timeout: 20 });
    const { run } = await newCaller(box);
    const outcomes = await Promise.all(times(4, () => run(`${name}_late`, 'gate')));
    expect(outcomes).toEqual(times(4, () => expect.stringMatching(/^\d+$/)));
  });

  it.each([
    ['imports a module', 'import colorsys'],
    ['fails early', 'raise ValueError'],
  ])('still count as blocking after a call that %s', async (_, first) => {
    const name = unique();
    const tool = `@mcp.tool
async def ${name}_late(code: str) -> int:
    await asyncio.sleep(0.2)
    exec(code)
    time.sleep(0)
    return os.getpid()
`;
    await box.mustAdd(name, runner(name) + tool);
    await box.setPolicy(name, { timeout: 20 });
    const { run } = await newCaller(box);
    await run(`${name}_late`, first);
    expect(await meet(run, `${name}_late`, 4)).toEqual(
      times(4, () => expect.stringMatching(/^\d+$/)),
    );
  });

  it('never share a worker where they change the whole process', async () => {
    const tool = `@mcp.tool
async def capture_async(code: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        await asyncio.sleep(0.1)
        print(code, end="")
    return printed.getvalue()
`;
    await box.mustAdd('capture', `import asyncio, contextlib, io\n${tool}`);
    const { run } = await newCaller(box);
    await run('capture_async');
    expect(await Promise.all(times(4, (n) => run('capture_async', `${n}`)))).toEqual(
      times(4, String),
    );
  });

  it('run one at a time under a policy of one worker', async () => {
    await box.mustAdd('single', runner('single'));
    await box.setPolicy('single', { workers: 1 });
    const { run } = await newCaller(box);
    const code = 'result = len(state); state[1] = 1; await asyncio.sleep(0.05); state.clear()';
    expect(await Promise.all(times(5, () => run('single_async', code)))).toEqual(
      times(5, () => '0'),
    );
  });
});

describe('sync calls', () => {
  it('get a process each, most of them forks of a few imports', async () => {
    const { run } = await newCaller(box);
    const processes = await meet(run, 'job', 70);
    expect(distinct(processes)).toBe(70);
    // The first worker, and two fork servers.
    expect(distinct(processes.map(importOf))).toBe(3);
  });

  it('return to the first worker after a burst', async () => {
    const { run } = await newCaller(box);
    const first = await run('job');
    await meet(run, 'job', 4);
    expect(await run('job')).toBe(first);
  });

  it('draw different random numbers in each fork', async () => {
    await box.mustAdd('dice', runner('dice', 'import random; own = random.Random()'));
    const { run } = await newCaller(box);
    const draws = await meet(run, 'dice', 4, 'result = f"{random.random()} {own.random()}"');
    expect(distinct(draws.flatMap((draw) => draw.split(' ')))).toBe(8);
  });

  it('get an import each where forks would share what it opened', async () => {
    await box.mustAdd('opener', runner('opener', 'log = open("log", "a")'));
    const { run } = await newCaller(box);
    expect(distinct((await meet(run, 'opener', 3)).map(importOf))).toBe(3);
    expect(box.output()).toContain('"opener" leaves an open file');
  });

  it('get a home directory each where the file names it', async () => {
    await box.mustAdd('homely', runner('homely', 'NOTE = os.path.expanduser("~/note")'));
    const { run } = await newCaller(box);
    const outcomes = await meet(run, 'homely', 4, 'open(NOTE, "x").close()');
    expect(outcomes).toEqual(times(4, () => expect.stringMatching(PROCESS)));
  });

  it.each([
    ['exits', 'os._exit(7)', /exited with status 7/],
    ['uses too much memory', 'held = bytearray(300 << 20)', /MemoryError/],
    [
      'uses too much memory in its children',
      'for _ in range(3):\n  if os.fork() == 0: held = b"x" * (70 << 20); time.sleep(600)\ntime.sleep(600)',
      /more memory than a worker may/,
    ],
    [
      'starts too many processes',
      'for _ in range(100):\n  if os.fork() == 0: time.sleep(600)\ntime.sleep(600)',
      /MCP_BOX_WORKER_PROCESSES|more memory|BlockingIOError/,
    ],
  ])('are unharmed when a fork beside them %s', async (_, code, message) => {
    const name = unique();
    await box.mustAdd(name, runner(name));
    await box.setPolicy(name, { memory: '128MiB' });
    const { run, begin } = await newCaller(box);
    const others = [await begin(name, 'wait("done")'), await begin(name, 'wait("done")')];
    expect(await run(name, code)).toMatch(message);
    await run(name, 'arrive("done")');
    for (const { outcome } of others) expect(await outcome).toMatch(PROCESS);
  });

  it('leave no worker behind once their upload is removed', async () => {
    for (const { name } of (await box.must('GET', '/tools')).items) await box.remove(name);
    await eventually(async () => {
      expect(await metric(box, 'workers')).toBe(0);
      expect(await metric(box, 'workers_memory_bytes')).toBe(0);
    });
  });
});

it('runs many sync calls of a fastmcp file in little memory', async () => {
  await box.mustAdd(
    'threads',
    `import threading
from fastmcp import FastMCP
mcp = FastMCP("threads")
barrier = threading.Barrier(40)

@mcp.tool
def threads(code: str) -> str:
    barrier.wait(30)
    return "met"
`,
  );
  await box.setPolicy('threads', { memory: '256MiB' });
  const { run } = await newCaller(box);
  expect(await Promise.all(times(80, () => run('threads')))).toEqual(times(80, () => 'met'));
});
