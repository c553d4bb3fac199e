import { setTimeout as sleep } from 'node:timers/promises';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { figure, sized } from './soak';
import { peakMib } from './usage';

const TIMEOUT = /timed out/;
const GARBAGE = /sent this instead of an answer/;
/** The `mcp` library reports a MemoryError with no text. A busy machine may time out first. */
const NO_MEMORY = /MemoryError|MEMORY|library_allocate: $|timed out/;
const HEAP_MIB = 256;
/** Each tool's body, and what its caller is told. */
const RUNAWAYS: Record<string, [string, RegExp]> = {
  spin: ['while True: pass', TIMEOUT],
  allocate: ['held = []\n    while True: held.append(b"x" * (1 << 20))', NO_MEMORY],
  spawn: [
    'while True:\n        with suppress(OSError, MemoryError): subprocess.Popen(["sleep", "60"])',
    TIMEOUT,
  ],
  print_lines: ['while True: print("x" * 80)', TIMEOUT],
  print_one_line: ['while True: os.write(2, b"x" * 65536)', TIMEOUT],
  return_too_much: ['return "x" * (4 << 20)', /MCP_BOX_MAX_RESULT/],
  endless_message: ['while True: send(b"x" * 65536)', /MCP_BOX_MAX_RESULT|timed out/],
  garbage: ['while True: send(random.Random(9).randbytes(65536))', GARBAGE],
  brackets: ['while True: send(b"[" * 400_000 + b"]" * 400_000 + b"\\n")', /MCP_BOX_MAX_DEPTH/],
  stray_answers: [`while True: send(b'{"id":-1,"result":{}}\\n' * 1000)`, GARBAGE],
  notifications: [`while True: send(b'{"method":"x"}\\n' * 1000)`, TIMEOUT],
  requests: [
    `while True: send(b'{"id":1,"method":"x"}\\n' * 1000)`,
    /requests of its own open|timed out/,
  ],
};
/** Each costs a new worker, and a library's takes seconds to start. */
const SHORT_FORM = {
  box: ['spin', 'allocate', 'spawn', 'print_lines', 'endless_message', 'garbage'],
  library: ['garbage'],
};
const PRELUDES = {
  box: '',
  library: 'from mcp.server.fastmcp import FastMCP\nmcp = FastMCP("runaway")',
};

function fileOf(style: keyof typeof PRELUDES) {
  const tools = Object.entries(RUNAWAYS).map(
    ([name, [body]]) => `@mcp.tool()\ndef ${style}_${name}() -> str:\n    ${body}\n`,
  );
  return `${PRELUDES[style]}
import os, random, subprocess
from contextlib import suppress

def send(data):
    while data:
        with suppress(BlockingIOError): data = data[os.write(3, data):]

@mcp.tool()
def ${style}_ready() -> str:
    return "ready"

${tools.join('\n')}`;
}

let box: Box;
let calling: Promise<void>;
let stopped = false;
const healthy = { calls: 0, slowestMs: 0, failures: [] as string[] };

async function keepCallingHealthy() {
  const client = await box.connect();
  while (!stopped) {
    const [n, start] = [healthy.calls++, performance.now()];
    const answer = await client.callTool({ name: 'double', arguments: { n } }).then(textOf, String);
    if (answer !== String(2 * n)) healthy.failures.push(answer);
    healthy.slowestMs = Math.max(healthy.slowestMs, performance.now() - start);
    await sleep(10);
  }
}

beforeAll(async () => {
  box = await startBox({
    env: {
      SANDBOX_MODE: 'bwrap',
      NODE_OPTIONS: `--max-old-space-size=${HEAP_MIB}`,
      MCP_BOX_WORKER_MEMORY: '256MiB',
      MCP_BOX_WORKER_PROCESSES: '16',
      MCP_BOX_MAX_RESULT: '1MiB',
    },
  });
  await box.mustAdd('healthy', '@mcp.tool()\ndef double(n: int) -> int:\n    return 2 * n\n');
  calling = keepCallingHealthy();
}, 600_000);

afterAll(async () => {
  stopped = true;
  await calling;
  figure(
    `runaway tools: ${healthy.calls} healthy calls, ${healthy.failures.length} failed, the ` +
      `slowest ${healthy.slowestMs.toFixed()} ms; the server's peak ${peakMib(box)} MiB`,
  );
  await box.stop();
});

describe.each(['box', 'library'] as const)('a %s file', (style) => {
  const names = Object.keys(RUNAWAYS);
  const call = (name: string) => box.must('POST', `/call/${style}_${name}`, {});

  beforeAll(async () => {
    await box.mustAdd(style, fileOf(style));
    await box.setPolicy(style, { timeout: sized(1, 4), network: 'none' });
  }, 600_000);

  const chosen = sized(SHORT_FORM[style], names);
  it.each(chosen)('fails alone when it runs away: %s', async (name) => {
    const callsBefore = healthy.calls;
    const result = await call(name);
    expect(textOf(result)).toMatch(RUNAWAYS[name]![1]);
    expect(result.isError).toBe(true);
    await eventually(async () => expect(textOf(await call('ready'))).toBe('ready'));
    await eventually(() => expect(healthy.calls).toBeGreaterThan(callsBefore));
    expect(healthy.failures).toEqual([]);
  });
});
