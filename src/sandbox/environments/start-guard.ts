import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';

// Each line lists the process groups to end. Input ends when the server does, however it does.
const SCRIPT = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -9 $groups';

/**
 * Ends installers, and sandboxes that are half made, when the server dies. `--die-with-parent` does
 * not: it ends the outer bwrap, and leaves the inner one waiting for it for ever.
 */
export class StartGuard {
  private readonly groups = new Set<number>();
  private readonly input: Socket;

  constructor() {
    const shell = spawn('/bin/sh', ['-c', SCRIPT], {
      cwd: '/',
      env: {},
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    this.input = shell.stdin as Socket;
    // Without the shell, sandboxes still start, and those that have started still end.
    for (const emitter of [shell, this.input]) emitter.on('error', () => undefined).unref();
  }

  add(group: number): void {
    this.groups.add(group);
    this.publish();
  }

  delete(group: number): void {
    if (this.groups.delete(group)) this.publish();
  }

  close(): void {
    this.input.end();
  }

  private publish(): void {
    this.input.write(`${[...this.groups].map((group) => -group).join(' ')}\n`);
  }
}
