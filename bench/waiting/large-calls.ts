import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { MCP_HEADERS } from '../../test/support/http';
import type { Options } from '../support/benchmark';
import { ADD_TOOL, type Box, startBox } from '../support/box';
import { checkedCall, withClients } from '../support/load';
import type { Endpoint } from '../support/mcp-client';
import { peakMemoryMb } from '../support/process-tree';
import { type Comparison, measuredOnce } from '../support/targets';
import { timeMs } from '../support/timing';

const CALLS = 1000;
const ARGUMENT_BYTES = 7e6;
const PAUSE_MS = 20;
const SLOW_TOOL =
  'import time\n@mcp.tool\ndef slow(value: object) -> str:\n    time.sleep(2)\n    return "done"\n';

interface Flood {
  readonly what: string;
  readonly keys: number;
  readonly value: unknown;
}

async function withNewKey(box: Box, name: string): Promise<Endpoint> {
  const body = JSON.stringify({ name, tools: ['add', 'slow'] });
  const { key } = await box.admin<{ key: string }>('POST', '/keys', body);
  return { ...box.endpoint('2025 sessionless'), key };
}

/** Sends the whole body whatever the reply, as Python's clients do. Resolves to whether the call ran. */
async function callSlowTool(
  { ports, key }: Endpoint,
  agent: Agent,
  body: Buffer,
): Promise<boolean> {
  const headers = { ...MCP_HEADERS, Authorization: `Bearer ${key}` };
  const options = { host: '127.0.0.1', port: ports[0], path: '/mcp', method: 'POST' };
  const sent = request({ ...options, headers, agent }).end(body);
  const answered = once(sent, 'response') as Promise<[IncomingMessage]>;
  const [[response]] = await Promise.all([answered, once(sent, 'finish')]);
  const reply = await text(response);
  if (reply.includes('"done"')) return true;
  if (/MCP_BOX_\w+=.*retry/i.test(reply)) return false;
  throw new Error(`A large call was answered with ${response.statusCode} ${reply}`);
}

/** The times of quick calls, one after the other, for as long as `work` takes. None may fail. */
function quickCallsMs(endpoint: Endpoint, work: () => Promise<unknown>): Promise<number[]> {
  return withClients(endpoint, 1, async ([client]) => {
    const times: number[] = [];
    let isOver = false;
    const call = async (): Promise<void> => {
      while (client && !isOver) {
        times.push(await timeMs(() => checkedCall(client, 'add', times.length, 1)));
        await sleep(PAUSE_MS);
      }
    };
    if (client) await checkedCall(client, 'add', 1, 1);
    await Promise.all([call(), work().finally(() => (isOver = true))]);
    return times;
  });
}

async function flood(home: string, { what, keys, value }: Flood): Promise<Comparison[]> {
  const box = await startBox(home);
  await box.upload('slow', SLOW_TOOL);
  await box.upload('add', ADD_TOOL);
  const senders = await Promise.all(
    Array.from({ length: keys }, (_, n) => withNewKey(box, `flood-${n}`)),
  );
  const params = { name: 'slow', arguments: { value } };
  const body = Buffer.from(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }));
  const agent = new Agent({ keepAlive: true });
  let ran: boolean[] = [];
  const times = await quickCallsMs(await withNewKey(box, 'other'), async () => {
    const inTurn = Array.from({ length: CALLS / keys }, () => senders).flat();
    ran = await Promise.all(inTurn.map((sender) => callSlowTool(sender, agent, body)));
  });
  agent.destroy();
  const peak = peakMemoryMb(box.pid);
  await box.stop();
  return [
    {
      work: `1,000 calls at once with 7 MB of ${what}: the server's peak RSS`,
      unit: 'MB',
      ours: measuredOnce(peak),
      bound: { atMost: 1500 },
    },
    {
      work: 'Of those, run; the rest are told to retry',
      unit: 'calls',
      ours: measuredOnce(ran.filter(Boolean).length),
      bound: { atLeast: 1 },
    },
    {
      work: "Another key's slowest quick call meanwhile",
      unit: 'ms',
      ours: measuredOnce(Math.max(...times)),
    },
  ];
}

/** Each flood goes to a tool that takes 2 s, on a new server with default settings. */
export async function measureLargeCalls({ scratch }: Options): Promise<Comparison[]> {
  const value = 'x'.repeat(ARGUMENT_BYTES);
  const objects = Array.from({ length: ARGUMENT_BYTES / '{},'.length }, () => ({}));
  const floods: Flood[] = [
    { what: 'text, from one key', keys: 1, value },
    { what: 'text, from 20 keys', keys: 20, value },
    { what: 'empty objects, from 20 keys', keys: 20, value: objects },
  ];
  const comparisons: Comparison[] = [];
  for (const [index, each] of floods.entries()) {
    comparisons.push(...(await flood(join(scratch, `large-calls-${index}`), each)));
  }
  return comparisons;
}
