import type { Client } from '@modelcontextprotocol/client';
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';

const RUN = randomBytes(3).toString('hex');

/** An upload whose one tool runs the statements that it is given, and returns its worker's id. */
const runner = (name: string, prelude = '') => `
import ctypes, os, sys, time, uuid
from mcp_box import Context

ctypes.CDLL(None).prctl(15, b"${RUN}${name}")  # PR_SET_NAME, so that the test can count workers
WORKER = uuid.uuid4().hex
${prelude}

@mcp.tool
def ${name}(ctx: Context, code: str = ""):
    scope = {**globals(), "ctx": ctx, "result": WORKER}
    exec(code, scope)
    return scope["result"]
`;

function workersOf(name: string) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/comm`, 'utf8').trim() === RUN + name;
    } catch {
      return false;
    }
  }).length;
}

let box: Box, client: Client;

async function run(name: string, code = '', { via = client, ...options }: any = {}) {
  const { content, isError } = await via.callTool({ name, arguments: { code } }, options);
  const text = content.map((block: any) => block.text).join('');
  return isError ? `error: ${text}` : text;
}

const WORKER_ID = /^[\da-f]{32}$/;

/** Starts a call that sleeps until it is cancelled, and waits until it is running. */
async function occupy(name: string) {
  const marker = randomBytes(8).toString('hex');
  const controller = new AbortController();
  const code = `print("${marker}"); time.sleep(600)`;
  const outcome = run(name, code, { signal: controller.signal }).catch(() => 'cancelled');
  await eventually(() => expect(box.output()).toContain(marker));
  return () => (controller.abort(), outcome);
}

function serve(env: Record<string, string>, uploads: string[]) {
  beforeAll(async () => {
    box = await startBox({ env });
    for (const name of uploads) await box.mustAdd(name, runner(name));
    client = await box.connect('http-session');
  });
  afterAll(() => box.stop());
}

describe('workers', () => {
  serve({ MCP_BOX_MAX_RESULT: '64KiB' }, ['job', 'nap', 'crowd', 'leaver']);

  it('are gone once an import is over', () => {
    expect(workersOf('job')).toBe(0);
  });

  it('are reused for one caller, and never for another', async () => {
    const admin = await box.connect('http-session', { key: box.adminKey });
    const ours = await run('job');
    const theirs = await run('job', '', { via: admin });
    expect([ours, theirs]).toEqual(Array(2).fill(expect.stringMatching(WORKER_ID)));
    expect(theirs).not.toBe(ours);
    expect([await run('job'), await run('job', '', { via: admin })]).toEqual([ours, theirs]);
  });

  it('answer a quick call beside a sleeping one, and stop the sleeper when it is cancelled', async () => {
    const cancel = await occupy('nap');
    const quick = await run('nap');
    const before = workersOf('nap');
    expect(before).toBeGreaterThanOrEqual(2);
    expect(await cancel()).toBe('cancelled');
    await eventually(() => expect(workersOf('nap')).toBe(before - 1));
    expect(await run('nap')).toBe(quick);
  });

  it('are started for each of many sleeping calls', async () => {
    const cancels = await Promise.all(Array.from({ length: 6 }, () => occupy('crowd')));
    expect(workersOf('crowd')).toBeGreaterThanOrEqual(6);
    await Promise.all(cancels.map((cancel) => cancel()));
    await eventually(() => expect(workersOf('crowd')).toBe(0));
  });

  it('finish their call when the upload is removed, and then end', async () => {
    const outcome = run('leaver', 'print("leaving"); time.sleep(1)');
    await eventually(() => expect(box.output()).toContain('leaver/leaver stdout: leaving'));
    await box.remove('leaver');
    expect(await outcome).toMatch(WORKER_ID);
    await eventually(() => expect(workersOf('leaver')).toBe(0));
  });

  it.each([
    ['sys.exit()', 'sys.exit(3)', /SystemExit: 3|status 3/],
    ['os._exit()', 'print("bye", file=sys.stderr); os._exit(3)', /exited with status 3.*bye/s],
    ['a segfault', 'ctypes.string_at(0)', /SIGSEGV/],
    ['an oversized result', 'result = "x" * 70_000', /MCP_BOX_MAX_RESULT=64 KiB/],
    ['an endless line', 'while True: os.write(3, b"x" * 4096)', /MCP_BOX_MAX_RESULT=64 KiB/],
    ['garbage on the channel', 'os.write(3, b"hello\\n")', /instead of an answer: hello/],
    ['a closed channel', 'os.close(3); time.sleep(600)', /closed its connection/],
    [
      'a deep result',
      `os.write(3, b'{"id":1,"result":{"structuredContent":' + b'[' * 101 + b']' * 101 + b'}}\\n')`,
      /MCP_BOX_MAX_DEPTH=100/,
    ],
  ])('report %s, and the next call works', async (_, code, message) => {
    const outcome = await run('job', code);
    expect(outcome).toMatch(/^error: /);
    expect(outcome).toMatch(message);
    expect(await run('job')).toMatch(WORKER_ID);
  });

  it('report a malformed result', async () => {
    // A worker's first call is its second request, after the import.
    await box.mustAdd('forger', runner('forger'));
    const code = `os.write(3, b'{"id":2,"result":{"content":7}}\\n'); time.sleep(600)`;
    expect(await run('forger', code)).toMatch(/^error: .*not a valid MCP result, at content/);
    expect(await run('forger')).toMatch(WORKER_ID);
  });

  it('log what a tool prints, harmlessly and within bounds', async () => {
    const code = 'print("\\x1b[2Jwiped")\nfor n in range(100_000): print("line", n)';
    expect(await run('job', code)).toMatch(WORKER_ID);
    await eventually(() => expect(box.output()).toContain('job/job: output past 500 lines'));
    expect(box.output()).toContain('job/job stdout: \\x1b[2Jwiped');
    expect(box.output()).not.toContain('line 500');
  });

  it('thin a flood of progress', async () => {
    const heard: number[] = [];
    const onprogress = ({ progress }: any) => heard.push(progress);
    const code = 'for n in range(20_000): ctx.report_progress(n)';
    expect(await run('job', code, { onprogress })).toMatch(WORKER_ID);
    expect(heard.slice(0, 3)).toEqual([0, 1, 2]);
    expect(heard.length).toBeLessThan(10_000);
  });

  it('explain a crash at import', async () => {
    const prelude = 'print("no licence", file=sys.stderr); os._exit(4)';
    expect(await box.add('broken', runner('broken', prelude))).toMatchObject({
      result: 2,
      error: expect.stringMatching(/exited with status 4.*no licence/s),
    });
  });
});

describe('a pool with one place', () => {
  serve({ MCP_BOX_MAX_WORKERS: '1', MCP_BOX_MAX_WAITING_CALLS: '3' }, ['left', 'right']);

  it("ends another upload's idle worker to make room", async () => {
    expect(await run('left')).toMatch(WORKER_ID);
    expect(await run('right')).toMatch(WORKER_ID);
    expect([workersOf('left'), workersOf('right')]).toEqual([0, 1]);
  });

  it('says "busy" once the queue is full, and serves those that waited', async () => {
    const cancel = await occupy('left');
    const calls = Array.from({ length: 4 }, () => run('left'));
    expect(await Promise.race(calls)).toMatch(/busy, retry.*MCP_BOX_MAX_WAITING_CALLS=3/);
    await cancel();
    expect((await Promise.all(calls)).filter((text) => WORKER_ID.test(text))).toHaveLength(3);
  });

  it('takes cancelled calls off the queue', async () => {
    const cancel = await occupy('left');
    const controller = new AbortController();
    const { signal } = controller;
    const calls = Array.from({ length: 4 }, () => run('left', 'print("stale")', { signal }));
    await Promise.race(calls);
    controller.abort();
    await Promise.allSettled(calls);
    // Nothing acknowledges a cancellation, so a later request stands in for that.
    await client.ping();
    await cancel();
    await eventually(async () => expect(await run('left')).toMatch(WORKER_ID));
    expect(box.output()).not.toContain('stale');
  });

  it('does not let a stream of calls starve another upload', async () => {
    let streaming = true;
    const stream = async () => {
      while (streaming) await run('left', 'time.sleep(0.02)');
    };
    await run('left');
    const streams = [stream(), stream(), stream()];
    const served = await run('right');
    streaming = false;
    await Promise.all(streams);
    expect(served).toMatch(WORKER_ID);
  });
});

describe('time limits', () => {
  const env = {
    MCP_BOX_CALL_TIMEOUT: '1',
    MCP_BOX_IMPORT_TIMEOUT: '4',
    MCP_BOX_WORKER_IDLE_TIMEOUT: '1',
    MCP_BOX_MAX_WORKERS_PER_UPLOAD: '1',
  };
  serve(env, ['slow']);

  it('stop a call, and the one that waited for its place works', async () => {
    const stuck = run('slow', 'print("spinning")\nwhile True: pass');
    await eventually(() => expect(box.output()).toContain('spinning'));
    const inOrder: string[] = [];
    await Promise.all([stuck, run('slow')].map(async (call) => inOrder.push(await call)));
    expect(inOrder).toEqual([
      expect.stringMatching(/^error: .*timed out.*MCP_BOX_CALL_TIMEOUT=1/),
      expect.stringMatching(WORKER_ID),
    ]);
  });

  it('stop an import', async () => {
    const prelude = 'print("dialling", file=sys.stderr); time.sleep(600)';
    expect(await box.add('hung', runner('hung', prelude))).toMatchObject({
      result: 2,
      error: expect.stringMatching(/MCP_BOX_IMPORT_TIMEOUT=4.*dialling/s),
    });
    expect(workersOf('hung')).toBe(0);
  });

  it('let an idle worker go', async () => {
    const first = await run('slow');
    await eventually(() => expect(workersOf('slow')).toBe(0));
    const second = await run('slow');
    expect(second).toMatch(WORKER_ID);
    expect(second).not.toBe(first);
  });
});

it.each([
  [
    'says for ever that a call has not begun',
    `os.write(3, b'{"id":%d,"error":{"code":-32001,"message":""}}\\n' % ctx._progress_token)`,
    /none of them started it|instead of an answer/,
  ],
  [
    'asks with an id too long to send back',
    `os.write(3, b'{"id":"%s","method":"ping"}\\n' % (b"x" * 9999))`,
    /instead of an answer/,
  ],
])('gives up on a tool that %s', async (_, body, message) => {
  const own = await startBox();
  try {
    await own.mustAdd(
      'odd',
      `import os\nfrom mcp_box import Context\n@mcp.tool\ndef odd(ctx: Context):\n    ${body}\n`,
    );
    expect(textOf(await (await own.connect()).callTool({ name: 'odd' }))).toMatch(message);
  } finally {
    await own.stop();
  }
});
