import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LOGIN_RETRIES, retryDelayMs } from '../ssh/logins.service';

/** The empty lines are for a start-up file that reads some. */
const FINISHED = `${'\n'.repeat(16)}finished\n`;

export const lifelineScript = (watcher: number): string =>
  `echo; while read -r line; do [ "$line" != finished ] || exit; done; kill -s USR1 ${watcher}`;

/**
 * A terminal's input belongs to the command and has no end, so there the watcher needs a second
 * session. The end of that session's input stops the command, unless it was said to have finished.
 */
export class Lifeline {
  private child?: ChildProcessWithoutNullStreams;
  private lastWords?: string;

  constructor(
    private readonly waitForTurn: () => Promise<() => void>,
    private readonly spawn: () => ChildProcessWithoutNullStreams,
  ) {
    // Without a lifeline a stop goes unconfirmed, and the result says so.
    this.open().catch(() => undefined);
  }

  end(finished: boolean): void {
    if (this.lastWords !== undefined) return;
    this.lastWords = finished ? FINISHED : '';
    this.child?.stdin.end(this.lastWords);
  }

  private async open(): Promise<void> {
    for (let attempt = 0; attempt <= LOGIN_RETRIES; attempt++) {
      const leave = await this.waitForTurn();
      if (this.lastWords === FINISHED) return leave();
      const child = (this.child = this.spawn());
      if (this.lastWords !== undefined) child.stdin.end();
      let loggedIn = false;
      child.stderr.resume();
      child.stdout.on('data', () => {
        loggedIn = true;
        leave();
      });
      await once(child, 'exit').finally(leave);
      if (loggedIn || child.exitCode !== 255) return;
      await sleep(retryDelayMs(attempt));
    }
  }
}
