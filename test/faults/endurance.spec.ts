import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Box, startBox, textOf } from '../support/box';
import { eventually } from '../support/eventually';
import { figure, sized, SOAKING } from './soak';
import { codeOf } from './upload-model';
import { descendants, descriptors, liveMib, MIB, REPORTS_HEAP, residentMib } from './usage';

const CYCLES = sized(4, 1000);
const WARM_UP_CYCLES = sized(1, 50);
const TRANSPORTS = ['http-2026', 'http-session', 'http-sessionless', 'sse'] as const;
const CALLS_PER_CLIENT = 25;

const TOOLS = `from mcp_box import Context
@mcp.tool
def echo(text: str) -> str:
    return text
@mcp.tool
def fail(text: str):
    raise ValueError(text)
@mcp.tool
def chat(text: str, ctx: Context) -> str:
    print(text)
    ctx.info(text)
    ctx.report_progress(1, 2)
    return text
`;

let box: Box;
let key: string;

beforeAll(async () => {
  const env = { MCP_BOX_CALL_LOG_SIZE: '1MiB', MCP_BOX_WORKER_IDLE_TIMEOUT: sized('0.5', '5') };
  // The client that ignores sessions leaves one behind at each visit.
  const MCP_BOX_SESSION_TIMEOUT = sized(undefined, '10');
  box = await startBox({ env: { ...env, MCP_BOX_SESSION_TIMEOUT, ...REPORTS_HEAP } });
  await box.mustAdd('steady', TOOLS);
  ({ key } = await box.must('POST', '/keys', { name: 'client', tools: ['*'] }));
});
afterAll(() => box.stop());

/** A client that connects, makes calls of each kind, checks every answer, and leaves. */
async function visit(transport: (typeof TRANSPORTS)[number], newTool: string) {
  const client = await box.connect(transport, { key });
  expect(textOf(await client.callTool({ name: newTool }))).toBe(newTool);
  for (let n = 1; n < CALLS_PER_CLIENT; n++) {
    const text = `${newTool} ${n} `.repeat(n === 1 ? 5000 : 1);
    const [name, args, isError, answer] = (
      [
        ['chat', { text }, false, text],
        ['echo', { text }, false, text],
        ['fail', { text }, true, text.trim()],
        ['echo', {}, true, 'text'],
      ] as const
    )[n % 4]!;
    const result = await client.callTool({ name, arguments: args }, { onprogress() {} });
    expect([Boolean(result.isError), textOf(result).includes(answer)]).toEqual([isError, true]);
  }
  await (client.transport as any).terminateSession?.();
  await client.close();
}

/** Two uploads come and go at a time, each under a new name. */
async function runCycles(prefix: string, cycles: number) {
  let next = 0;
  const lane = async () => {
    while (next < cycles) {
      const name = `${prefix}_${next++}`;
      await box.must('PUT', `/tools/${name}`, codeOf(name));
      await Promise.all(TRANSPORTS.map((transport) => visit(transport, name)));
      await box.must('DELETE', `/tools/${name}?purge=true`);
    }
  };
  await Promise.all([lane(), lane()]);
}

const openDescriptors = () => descriptors(box.pid, [box.mcpPort, box.adminPort]);

function disk() {
  const usage = { callLog: 0, history: 0, rest: 0, restEntries: 0 };
  for (const name of readdirSync(box.home, { recursive: true }).map(String)) {
    const stats = statSync(join(box.home, name));
    const isHistory = /^(logs|data\/journal\/audit)/.test(name);
    const part = name.startsWith('data/journal/calls') ? 'callLog' : isHistory ? 'history' : 'rest';
    if (stats.isFile()) usage[part] += stats.size;
    if (part === 'rest') usage.restEntries++;
  }
  return usage;
}

async function atRest() {
  const workers = () => descendants(box.pid).filter(({ command }) => command.includes('start.py'));
  await eventually(() => expect(workers()).toEqual([]));
  if (SOAKING) {
    // The call log is trimmed at a call, and at most every ten seconds.
    await sleep(11_000);
    await box.api('POST', '/call/missing', {}, { key });
    await sleep(10_000);
  }
  const live = await liveMib(box);
  const processes = descendants(box.pid).length;
  return {
    live,
    resident: residentMib(box),
    descriptors: openDescriptors(),
    processes,
    ...disk(),
  };
}

it('returns to its level of memory, descriptors, processes and disk', async () => {
  await runCycles('warm', WARM_UP_CYCLES);
  const before = await atRest();
  await runCycles('tool', CYCLES);
  const after = await atRest();
  const calls = CYCLES * TRANSPORTS.length * CALLS_PER_CLIENT;
  figure(`${calls} calls, ${CYCLES} cycles: ${JSON.stringify({ before, after })}`);

  expect(after.live).toBeLessThan(before.live + 8);
  expect(after.processes).toBe(before.processes);
  expect([after.rest, after.restEntries]).toEqual([before.rest, before.restEntries]);
  expect(after.callLog).toBeLessThan(2 * MIB);
  await eventually(() => expect(openDescriptors()).toBeLessThanOrEqual(before.descriptors));
});
