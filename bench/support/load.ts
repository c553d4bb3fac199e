import { setTimeout as sleep } from 'node:timers/promises';
import { type Endpoint, McpClient } from './mcp-client';
import { median } from './statistics';
import { timeMs } from './timing';

export interface Load {
  /** Each of the tools takes `a` and `b`, and returns their sum. */
  readonly tool: string;
  readonly connections: number;
  readonly seconds: number;
  /** Between one answer and the next call. */
  readonly pauseMs?: number;
}

export interface Measurement {
  readonly callsPerSecond: number;
  readonly p50Ms: number;
}

export async function checkedCall(
  client: McpClient,
  tool: string,
  a: number,
  b: number,
): Promise<void> {
  const sum = await client.callTool(tool, { a, b });
  if (sum !== String(a + b)) throw new Error(`${tool}(${a}, ${b}) returned ${sum}`);
}

export async function withClients<T>(
  endpoint: Endpoint,
  count: number,
  work: (clients: McpClient[]) => Promise<T>,
): Promise<T> {
  const clients = await Promise.all(
    Array.from({ length: count }, (_, turn) => McpClient.connect(endpoint, turn)),
  );
  const outcome = await work(clients);
  await Promise.all(clients.map((client) => client.close()));
  return outcome;
}

/** From the first of `count` calls at once, each on an open connection, to the last answer. */
export function burstMs(endpoint: Endpoint, tool: string, count: number): Promise<number> {
  return withClients(endpoint, count, (clients) =>
    timeMs(() => Promise.all(clients.map((client, index) => checkedCall(client, tool, index, 1)))),
  );
}

/** Calls back to back on each connection, with new numbers each time, and checks each sum. */
export function measure(
  endpoint: Endpoint,
  { tool, connections, seconds, pauseMs }: Load,
): Promise<Measurement> {
  return withClients(endpoint, connections, async (clients) => {
    const latencies: number[] = [];
    const start = performance.now();
    const deadline = start + seconds * 1000;
    await Promise.all(
      clients.map(async (client, b) => {
        for (let sent = performance.now(); sent < deadline; sent = performance.now()) {
          await checkedCall(client, tool, latencies.length, b);
          latencies.push(performance.now() - sent);
          if (pauseMs) await sleep(pauseMs);
        }
      }),
    );
    return {
      callsPerSecond: (latencies.length * 1000) / (performance.now() - start),
      p50Ms: median(latencies),
    };
  });
}
