import { McpClient, type Form } from '../support/mcp-client';
import { median } from '../support/statistics';

export interface Measurement {
  readonly callsPerSecond: number;
  readonly p50Ms: number;
}

/** Calls `add` back to back on each connection, with new numbers each time, and checks each sum. */
export async function measure(
  port: number,
  form: Form,
  connections: number,
  seconds: number,
): Promise<Measurement> {
  const clients = await Promise.all(
    Array.from({ length: connections }, () => McpClient.connect(port, form)),
  );
  const latencies: number[] = [];
  const start = performance.now();
  const deadline = start + seconds * 1000;

  await Promise.all(
    clients.map(async (client, b) => {
      for (let sent = start; sent < deadline; sent = performance.now()) {
        const a = latencies.length;
        const sum = await client.callTool('add', { a, b });
        latencies.push(performance.now() - sent);
        if (sum !== String(a + b)) throw new Error(`add(${a}, ${b}) returned ${sum}`);
      }
    }),
  );

  const elapsedSeconds = (performance.now() - start) / 1000;
  await Promise.all(clients.map((client) => client.close()));
  return { callsPerSecond: latencies.length / elapsedSeconds, p50Ms: median(latencies) };
}
