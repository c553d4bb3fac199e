import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

export interface Listeners {
  readonly answering: number[];
  /** Ports on which a connection is neither completed nor refused. */
  readonly silent: number[];
  close(): void;
}

/** `count` loopback ports of each kind. Python holds them, as Node accepts every connection. */
export async function startListeners(count: number): Promise<Listeners> {
  const args = [join(__dirname, 'listeners.py'), String(count)];
  const child = spawn('python3', args, { stdio: ['pipe', 'pipe', 'inherit'] });
  for await (const line of createInterface(child.stdout)) {
    const ports = JSON.parse(line) as Omit<Listeners, 'close'>;
    return { ...ports, close: () => child.stdin.end() };
  }
  throw new Error('listeners.py opened no ports');
}
