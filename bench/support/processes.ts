import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const START_LIMIT_MS = 120_000;
const OUTPUT_KEPT = 4000;

const running = new Set<ChildProcess>();

export interface Server {
  readonly pid: number;
  /** From the start of its process to its first answer. */
  readonly startMs: number;
  stop(): Promise<void>;
}

/** Starts a server and waits until `readyUrl` gets an answer below 500. */
export async function startServer(
  command: string,
  args: string[],
  readyUrl: string,
  options: SpawnOptions = {},
): Promise<Server> {
  const spawnedAt = performance.now();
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
    if (reply && reply.status < 500) {
      return {
        pid: child.pid ?? 0,
        startMs: performance.now() - spawnedAt,
        stop: () => stop(child),
      };
    }
    await sleep(10);
  }
  throw new Error(`${command} ${args.join(' ')} did not start:\n${output}`);
}

export async function stopServers(): Promise<void> {
  await Promise.all([...running].map(stop));
}

async function stop(child: ChildProcess): Promise<void> {
  if (running.has(child) && child.kill()) await once(child, 'exit');
}
