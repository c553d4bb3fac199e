import type { ChildProcess } from 'node:child_process';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { killGroup, spawnDetached } from '../../environments/processes';
import { stderrOf } from './bwrap-process';

interface Request {
  resolve(handle: unknown): void;
  reject(error: Error): void;
}

/** guest/network.py, which opens sockets in one sandbox's network from outside it. */
export class NetworkAgent {
  /** Hears of the packets that the agent sees. */
  onEvent?: (kind: string, ...words: string[]) => void;
  private readonly requests = new Map<string, Request>();
  private lastId = 0;
  private failure?: Error;

  private constructor(private readonly child: ChildProcess) {
    child.on('message', (message: string, handle) => {
      const [kind = '', id = '', ...words] = message.split(' ');
      if (kind === 'done') this.requests.get(id)?.resolve(handle);
      else if (kind === 'failed') this.requests.get(id)?.reject(new Error(words.join(' ')));
      else return this.onEvent?.(kind, id, ...words);
      this.requests.delete(id);
    });
    void stderrOf(child).then((stderr) => {
      this.failure = new Error(stderr.split('\n').at(-1) || 'its network has ended');
      for (const request of this.requests.values()) request.reject(this.failure);
      this.requests.clear();
    });
  }

  /** `pid` is the sandbox's first process. The agent ends with its channel, so with the server. */
  static async start(pid: number, host: { python: string; guest: string }): Promise<NetworkAgent> {
    const namespace = await open(`/proc/${pid}/ns/net`);
    try {
      const child = await spawnDetached(
        [host.python, '-I', '-S', '-B', join(host.guest, 'network.py')],
        { cwd: '/', env: {}, stdio: ['ignore', 'ignore', 'pipe', namespace.fd, 'ignore', 'ipc'] },
      );
      return new NetworkAgent(child);
    } finally {
      await namespace.close();
    }
  }

  /** Resolves to the socket that the command opens, if it opens one. No word may hold a space. */
  ask<Handle = void>(command: string, ...words: (string | number)[]): Promise<Handle> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const id = String(++this.lastId);
      this.requests.set(id, { resolve, reject });
      // A failure to send means that the agent has ended, which rejects all requests.
      this.child.send([id, command, ...words].join(' '), () => undefined);
    });
  }

  stop(): void {
    killGroup(this.child);
  }
}
