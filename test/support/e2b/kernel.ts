import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

/** A real Python process that runs cells. */
export class Kernel {
  /** Its `TMPDIR`, by which code can tell in which kernel it ran. */
  readonly directory = mkdtempSync(join(tmpdir(), 'e2b-kernel-'));
  private readonly child;
  private readonly exited;
  private response?: ServerResponse;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(env: NodeJS.ProcessEnv) {
    this.child = spawn('python3', [join(__dirname, 'kernel.py')], {
      cwd: this.directory,
      env: { ...env, TMPDIR: this.directory },
      stdio: ['pipe', 'pipe', 'inherit'],
      detached: true,
    });
    this.child.stdin.on('error', () => undefined);
    this.exited = once(this.child, 'close').then(() => this.response?.destroy());
    createInterface(this.child.stdout).on('line', (line) => {
      this.response?.write(`${line}\n`);
      if (line !== '{"type": "end_of_execution"}') return;
      this.response?.end();
      this.response = undefined;
    });
  }

  execute(code: string, response: ServerResponse) {
    const closed = once(response, 'close');
    response.writeHead(200).flushHeaders();
    this.queue = this.queue.then(async () => {
      this.response = response;
      this.child.stdin.write(`${JSON.stringify(code)}\n`);
      await closed;
      if (this.response) this.signal('SIGINT');
    });
  }

  /** Jupyter interrupts a kernel and asks it to exit; a cloud sandbox just vanishes. */
  async end(signal: 'SIGINT' | 'SIGKILL') {
    this.signal(signal);
    this.child.stdin.end();
    const timer = setTimeout(() => this.signal('SIGKILL'), 5000);
    await this.exited;
    clearTimeout(timer);
    await rm(this.directory, { recursive: true, force: true, maxRetries: 3 });
  }

  private signal(signal: NodeJS.Signals) {
    const { pid, exitCode, signalCode } = this.child;
    if (exitCode === null && signalCode === null) process.kill(-pid!, signal);
  }
}
