import { Injectable } from '@nestjs/common';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Route } from './host-directory.service';
import { Processes, type RunOptions, type RunResult } from './processes.service';
import { failureKind } from './ssh-failure';

/** By default sshd starts to drop connections when ten have yet to log in. */
export const PARALLEL_LOGINS_A_SERVER = 8;
/** So that silent hosts behind a jump do not hold up the others. */
const LONGEST_TURN_MS = 2000;

export const LOGIN_RETRIES = 5;

/** Random, so that connections which were dropped together do not come back together. */
export function retryDelayMs(attempt: number): number {
  return 100 * 2 ** attempt * (1 + Math.random());
}

/** Whether sshd seems to have shed load. What a user's ProxyCommand does cannot be told from that. */
export function wasDropped(route: Route, stderr: string): boolean {
  return !route[0]?.host.options.has('proxycommand') && failureKind(stderr) === 'closed';
}

/** Keeps the logins to one server within sshd's MaxStartups. */
@Injectable()
export class Logins {
  private readonly queues = new Map<string, LimitFunction>();

  constructor(private readonly processes: Processes) {}

  /** Waits for a turn at the route's first server. Call the result once the login is over. */
  enter([first]: Route): Promise<() => void> {
    const server = `${first?.host.hostname} ${first?.host.port}`;
    const queue = this.queues.get(server) ?? pLimit(PARALLEL_LOGINS_A_SERVER);
    this.queues.set(server, queue);
    return new Promise((admit) => {
      const turn = (leave: () => void): void => {
        setTimeout(leave, LONGEST_TURN_MS).unref();
        admit(leave);
      };
      void queue(() => new Promise<void>(turn));
    });
  }

  async runOnce(route: Route, args: readonly string[], options: RunOptions): Promise<RunResult> {
    const leave = await this.enter(route);
    return this.processes.run('ssh', args, options).finally(leave);
  }

  /** Runs ssh again where its connection was dropped, so the command must be safe to repeat. */
  async run(route: Route, args: readonly string[], options: RunOptions): Promise<RunResult> {
    let waitedMs = 0;
    for (let attempt = 0; ; attempt++) {
      const timeoutSeconds = options.timeoutSeconds - waitedMs / 1000;
      const result = await this.runOnce(route, args, { ...options, timeoutSeconds });
      const delay = retryDelayMs(attempt);
      waitedMs += delay;
      const mayRetry = attempt < LOGIN_RETRIES && waitedMs < (options.timeoutSeconds * 1000) / 2;
      if (!mayRetry || result.code !== 255 || !wasDropped(route, result.stderr)) return result;
      await sleep(delay);
    }
  }
}
