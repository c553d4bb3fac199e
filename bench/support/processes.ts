import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo, type Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const START_LIMIT_MS = 120_000;
const OUTPUT_KEPT = 4000;

const running = new Set<ChildProcess>();

/** Starts a server and waits until `readyUrl` gets an answer below 500. */
export async function startServer(
  command: string,
  args: string[],
  readyUrl: string,
  options: SpawnOptions = {},
): Promise<void> {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  await once(child, 'spawn');
  running.add(child);
  child.once('exit', () => running.delete(child));
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (data: Buffer) => (output = (output + String(data)).slice(-OUTPUT_KEPT)));
  }

  const deadline = Date.now() + START_LIMIT_MS;
  while (running.has(child) && Date.now() < deadline) {
    const reply = await fetch(readyUrl, { method: 'HEAD' }).catch(() => undefined);
    if (reply && reply.status < 500) return;
    await sleep(100);
  }
  throw new Error(`${command} ${args.join(' ')} did not start:\n${output}`);
}

export async function stopServers(): Promise<void> {
  const exits = [...running].map((child) => once(child, 'exit'));
  for (const child of running) child.kill();
  await Promise.all(exits);
}

/** A free port whose successor is free too, as the Box needs. */
export async function freePort(): Promise<number> {
  for (;;) {
    const first = await listen(0);
    const { port } = first.address() as AddressInfo;
    const second = await listen(port + 1).catch(() => undefined);
    first.close();
    second?.close();
    if (second) return port;
  }
}

async function listen(port: number): Promise<Server> {
  const server = createServer().listen(port, '127.0.0.1');
  await once(server, 'listening');
  return server;
}
