import { type Box, startBox } from '../support/box';
import { eventually } from '../support/eventually';
import { metric, newCaller, PROCESS, runner, times, unique } from './pool-fixture';

let box: Box;

function serve(env: Record<string, string>) {
  beforeAll(async () => {
    box = await startBox({ env });
    await box.mustAdd('job', runner('job'));
  });
  afterAll(() => box.stop());
}

const expectMetric = (name: string, value: number) =>
  eventually(async () => expect(await metric(box, name)).toBe(value));

describe('with default settings', () => {
  serve({});

  it('each of many keys keeps its worker', async () => {
    const callers = await Promise.all(times(20, () => newCaller(box)));
    const first = await Promise.all(callers.map(({ run }) => run('job')));
    expect(new Set(first).size).toBe(20);
    for (const [index, { run }] of callers.entries()) expect(await run('job')).toBe(first[index]);
    expect(await metric(box, 'workers')).toBe(20);
    expect(await metric(box, 'workers_idle')).toBe(20);
    expect(await metric(box, 'workers_memory_bytes')).toBeGreaterThan(20 * 2 ** 20);
    expect(await metric(box, 'queue_wait_seconds_count')).toBe(40);
  });

  it("a revoked key's workers end, idle or not", async () => {
    const before = await metric(box, 'workers');
    const { id, run, begin } = await newCaller(box);
    await begin('job_async', 'await asyncio.sleep(600)');
    await run('job');
    await box.must('DELETE', `/keys/${id}`);
    await expectMetric('workers', before);
  });

  it('keys use the same worker where the policy shares it', async () => {
    await box.mustAdd('common', runner('common'));
    await box.setPolicy('common', { isolation: 'shared' });
    const [one, two] = [await newCaller(box), await newCaller(box)];
    const waiting = await one.begin(
      'common_async',
      'state["e"] = asyncio.Event(); await state["e"].wait()',
    );
    expect(await two.run('common_async', 'state["e"].set()')).toBe(await waiting.outcome);
    expect(await two.run('common')).toBe(await one.run('common'));
  });

  it("one key cannot fill a shared FastMCP file's worker", async () => {
    await box.mustAdd(
      'crowd',
      `import asyncio
from fastmcp import FastMCP
mcp = FastMCP("crowd")
released = asyncio.Event()

@mcp.tool
async def crowd(code: str) -> str:
    await released.wait() if code else released.set()
    return "done"
`,
    );
    await box.setPolicy('crowd', { isolation: 'shared' });
    const [flooder, other] = [await newCaller(box), await newCaller(box)];
    const flood = times(260, () => flooder.run('crowd', 'wait'));
    await expectMetric('calls_running', 260);
    await expectMetric('queue_depth', 4);
    expect(await other.run('crowd')).toBe('done');
    expect(await Promise.all(flood)).toEqual(times(260, () => 'done'));
  });
});

describe('a flood', () => {
  serve({ MCP_BOX_MAX_WORKERS: '8', MCP_BOX_MAX_WAITING_CALLS: '5' });

  it.each(['warm', 'shared'])('delays and refuses only its own caller: %s', async (isolation) => {
    await box.setPolicy('job', { isolation });
    await expectMetric('workers', 0);
    const [flooder, other, gate] = [await newCaller(box), await newCaller(box), unique()];
    const flood = [];
    while (flood.length < 7) flood.push((await flooder.begin('job', `wait("${gate}")`)).outcome);
    flood.push(...times(5, () => flooder.run('job', `wait("${gate}")`)));
    await expectMetric('queue_depth', 5);
    const busy = /^error: The server is busy, retry in \d+ s: .*MCP_BOX_MAX_WAITING_CALLS=5/;
    expect(await flooder.run('job')).toMatch(busy);

    const worker = await other.run('job');
    expect(worker).toMatch(PROCESS);
    expect(await other.run('job')).toBe(worker);
    await box.mustAdd(gate, runner(gate));

    await other.run('job', `arrive("${gate}")`);
    const outcomes = await Promise.all(flood);
    // Its newest call gave its place in the queue to the other caller.
    expect(outcomes.filter((outcome) => busy.test(outcome))).toHaveLength(1);
    expect(outcomes.filter((outcome) => PROCESS.test(outcome))).toHaveLength(11);
  });

  it('does not get the room that is kept for others by calling a second upload', async () => {
    await box.setPolicy('job', {});
    await box.mustAdd('second', runner('second'));
    await expectMetric('workers', 0);
    const [flooder, other, gate] = [await newCaller(box), await newCaller(box), unique()];
    const flood = [];
    while (flood.length < 7) flood.push((await flooder.begin('job', `wait("${gate}")`)).outcome);
    const controller = new AbortController();
    flooder.run('second', 'time.sleep(600)', { signal: controller.signal }).catch(() => undefined);
    await expectMetric('calls_running', 8);
    expect(await other.run('job', `arrive("${gate}")`)).toMatch(PROCESS);
    for (const outcome of await Promise.all(flood)) expect(outcome).toMatch(PROCESS);
    controller.abort();
  });
});

describe('a pool of one worker', () => {
  serve({ MCP_BOX_MAX_WORKERS: '1' });

  it('refuses a policy that asks for more', async () => {
    const { status, body } = await box.api('PUT', '/tools/job/policy', { workers: 2 });
    expect([status, body.error]).toEqual([422, expect.stringContaining('MCP_BOX_MAX_WORKERS=1')]);
  });

  it.each(['warm', 'shared'])('serves callers in turn: %s', async (isolation) => {
    await box.setPolicy('job', { isolation });
    const [flooder, other, gate] = [await newCaller(box), await newCaller(box), unique()];
    const running = await flooder.begin('job', 'time.sleep(600)');
    const flood = times(5, () => flooder.run('job', `arrive("${gate}")`));
    await expectMetric('queue_depth', 5);
    const before = other.run('job', `result = count("${gate}")`);
    await expectMetric('queue_depth', 6);
    running.cancel();
    expect(await before).toBe('0');
    await Promise.all(flood);
  });

  it('finds time for a sync call in a stream of async ones', async () => {
    const { run } = await newCaller(box);
    let streaming = true;
    const streams = times(4, async (n) => {
      while (streaming) await run('job_async', `await asyncio.sleep(0.1 + ${n} / 50)`);
    });
    await run('job_async');
    expect(await run('job')).toMatch(PROCESS);
    streaming = false;
    await Promise.all(streams);
  });
});

describe('a small pool of memory', () => {
  serve({ MCP_BOX_POOL_MEMORY: '150MiB', MCP_BOX_QUEUE_TIMEOUT: '1' });
  const HOLD = 'state[0] = b"x" * (100 << 20)';

  it('starts no worker that would not fit, and the call that waits is refused in time', async () => {
    const { run, begin } = await newCaller(box);
    await run('job', HOLD);
    const running = await begin('job', 'time.sleep(600)');
    expect(await run('job', 'print("too late")')).toMatch(
      /^error: The server is busy, retry in \d+ s: .*MCP_BOX_QUEUE_TIMEOUT=1\).* has not run/,
    );
    running.cancel();
    await expectMetric('workers', 0);
    expect(box.output()).not.toContain('too late');
  });

  it('ends the worker that has been idle longest once they have outgrown it', async () => {
    const [one, two] = [await newCaller(box), await newCaller(box)];
    await Promise.all([one.run('job'), two.run('job')]);
    const workers = [await one.run('job', HOLD), await two.run('job', HOLD)];
    await expectMetric('workers', 1);
    expect(await two.run('job')).toBe(workers[1]);
    expect(await one.run('job')).not.toBe(workers[0]);
  });

  it('serves another caller while running calls have outgrown it', async () => {
    await box.setPolicy('job', { timeout: 59 });
    await expectMetric('workers', 0);
    const [hog, other] = [await newCaller(box), await newCaller(box)];
    const running = await hog.begin('job', 'held = b"x" * (200 << 20); time.sleep(600)');
    await eventually(async () =>
      expect(await metric(box, 'workers_memory_bytes')).toBeGreaterThan(200 << 20),
    );
    expect(await other.run('job')).toMatch(PROCESS);
    running.cancel();
  });

  it('refuses a waiting call in time though its worker keeps being replaced', async () => {
    await box.mustAdd('crash', runner('crash'));
    await box.setPolicy('crash', { workers: 1 });
    const { run } = await newCaller(box);
    const outcomes = await Promise.all(
      times(8, () => run('crash', 'time.sleep(0.4); os._exit(1)')),
    );
    expect(outcomes).toContainEqual(expect.stringContaining('MCP_BOX_QUEUE_TIMEOUT'));
  });

  it("does not count a first worker's import as waiting", async () => {
    await box.mustAdd('slow', runner('slow', 'time.sleep(1.5)'));
    expect(await (await newCaller(box)).run('slow')).toMatch(PROCESS);
  });
});
