import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Options } from '../support/benchmark';
import { type Box, startBox } from '../support/box';
import { checkedCall, withClients } from '../support/load';
import { McpClient } from '../support/mcp-client';
import { descendantsOf, memoryMb } from '../support/process-tree';
import { stopServers } from '../support/processes';
import { Rounds } from '../support/rounds';
import { median } from '../support/statistics';
import { type Comparison, measuredOnce } from '../support/targets';
import { timeMs } from '../support/timing';

const FORM = '2026-07-28';
const KEYS = 50;
const HELD_CALLS = 200;
const FLOOD_CALLS = 1400;
const FLOOD_SECONDS = 10;

const TOOLS = `import time

calls = 0

@mcp.tool
def count() -> int:
    global calls
    calls += 1
    return calls

@mcp.tool
def add(a: int, b: int) -> int:
    return a + b

@mcp.tool
def hold(seconds: float) -> str:
    time.sleep(seconds)
    return "done"
`;

async function boxWithTools(home: string): Promise<Box> {
  const box = await startBox(home);
  await box.upload('tools', TOOLS);
  return box;
}

export async function measureMemoryOfCalls({ scratch }: Options): Promise<Comparison[]> {
  const box = await boxWithTools(join(scratch, 'held'));
  const pssWith = (count: number, seconds: number): Promise<number> =>
    withClients(box.endpoint(FORM), count, async (clients) => {
      const held = Promise.all(clients.map((client) => client.callTool('hold', { seconds })));
      do await sleep(500);
      while ((await box.metric('queue_depth')) > 0);
      const mb = descendantsOf(box.pid).reduce((sum, { pid }) => sum + memoryMb(pid, 'Pss'), 0);
      if ((await box.metric('calls_running')) !== count) throw new Error('Calls ended too soon');
      await held;
      return mb;
    });
  const one = await pssWith(1, 2);
  const each = ((await pssWith(HELD_CALLS, 10)) - one) / (HELD_CALLS - 1);
  await stopServers();
  const work = 'Each further `def` call under way: PSS';
  return [{ work, unit: 'MB', ours: measuredOnce(each), bound: { atMost: 6 } }];
}

export async function measureKeys({ rounds: count, scratch }: Options): Promise<Comparison[]> {
  const box = await boxWithTools(join(scratch, 'keys'));
  const keys: { client: McpClient; calls: number }[] = [];
  while (keys.length < KEYS) {
    const key = await box.addKey(`key-${keys.length}`);
    keys.push({ client: await McpClient.connect({ ...box.endpoint(FORM), key }), calls: 0 });
  }
  const p50 = async (callers: typeof keys): Promise<number> => {
    const times = [];
    for (let turn = 0; turn < 10 * KEYS; turn++) {
      const caller = callers[turn % callers.length] as (typeof keys)[number];
      const expected = String(++caller.calls);
      const call = async (): Promise<void> => {
        if ((await caller.client.callTool('count', {})) === expected) return;
        throw new Error("A key's module state was lost");
      };
      times.push(await timeMs(call));
    }
    return median(times);
  };
  const rounds = new Rounds();
  const ours = rounds.add('', () => p50(keys));
  const theirs = rounds.add('one key', () => p50(keys.slice(0, 1)));
  await rounds.run(count);
  await Promise.all(keys.map(({ client }) => client.close()));
  await stopServers();
  return [{ work: '50 keys call in turn: p50', unit: 'ms', ours, theirs, bound: { atMost: 2 } }];
}

/** The other key has no worker when the flood begins. A refusal of its call ends the run. */
export async function measureFlood({ scratch }: Options): Promise<Comparison[]> {
  const box = await boxWithTools(join(scratch, 'flood'));
  const quiet = await McpClient.connect({ ...box.endpoint(FORM), key: await box.addKey('quiet') });
  const times: number[] = [];
  let refused = 0;
  await withClients(box.endpoint(FORM), FLOOD_CALLS, async (clients) => {
    const deadline = performance.now() + FLOOD_SECONDS * 1000;
    const flood = async (client: McpClient): Promise<void> => {
      while (performance.now() < deadline) {
        await client.callTool('hold', { seconds: 2 }).catch((error: Error) => {
          if (!error.message.includes('busy, retry')) throw error;
          refused++;
          return sleep(1000);
        });
      }
    };
    const probe = async (): Promise<void> => {
      for (await sleep(100); performance.now() < deadline; await sleep(100)) {
        times.push(await timeMs(() => checkedCall(quiet, 'add', times.length, 1)));
      }
    };
    await Promise.all([...clients.map(flood), probe()]);
  });
  await quiet.close();
  await stopServers();
  if (refused === 0) throw new Error('The flood did not fill the queue');
  const p99 = times.toSorted((a, b) => a - b)[Math.ceil(0.99 * times.length) - 1] ?? NaN;
  const work = "A key's quick calls while another floods: p99";
  return [{ work, unit: 'ms', ours: measuredOnce(p99), bound: { atMost: 1000 } }];
}
