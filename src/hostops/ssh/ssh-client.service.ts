import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import pLimit, { type LimitFunction } from 'p-limit';
import { sha256 } from '../../common/sha256';
import { Settings } from '../../config/settings';
import { quote } from '../shell/quote';
import { destinationArguments, type Route } from './host';
import { HostDirectory } from './host-directory.service';
import { Processes, type RunOptions, type RunResult } from './processes.service';
import { runtimeDirectory, SOCKET_NAME_BYTES } from '../../common/runtime-directory';
import { failureKind } from './ssh-failure';
import { asArguments, forwardArguments, loginArguments, NO_MASTER } from './ssh-options';
import { tracedSsh } from './ssh-span';

/** By default sshd starts to drop connections when ten have yet to log in. */
export const MAX_LOGINS_PER_SERVER = 8;
/** A login gives up its slot after this long, so that silent hosts do not hold up the others. */
const MAX_LOGIN_SLOT_MS = 2000;

export const LOGIN_RETRIES = 5;

/** Random, so that connections which were dropped together do not come back together. */
export function retryDelayMs(attempt: number): number {
  return 100 * 2 ** attempt * (1 + Math.random());
}

/**
 * Whether sshd seems to have dropped the connection under load. A failing ProxyCommand looks the
 * same.
 */
export function wasDropped(route: Route, stderr: string): boolean {
  return !route[0]?.host.options.has('proxycommand') && failureKind(stderr) === 'closed';
}

export interface ConnectOptions {
  /** Use a new login, not a shared connection. */
  readonly fresh?: boolean;
  readonly tty?: boolean;
  /** Options for ssh. They come first, so they win over ours. */
  readonly extra?: readonly string[];
}

type LoginOptions = ConnectOptions & RunOptions;

/** A hash of every option of every hop. ssh's own %C leaves out keys and jump hosts. */
export function routeIdentity(route: Route): string {
  return sha256(JSON.stringify(route.map(({ host }) => [host.alias, ...host.options])));
}

/** Builds ssh's command lines, and runs OpenSSH's programs. */
@Injectable()
export class SshClient {
  /** By alias, so that a connection can be closed after its alias has changed or gone. */
  private readonly sockets = new Map<string, Set<string>>();
  private readonly loginQueues = new Map<string, LimitFunction>();

  constructor(
    private readonly settings: Settings,
    private readonly directory: HostDirectory,
    private readonly processes: Processes,
  ) {}

  /** Ends in `--` and the alias; the remote command goes after. */
  async arguments(alias: string, options: ConnectOptions = {}): Promise<string[]> {
    return this.routeArguments(await this.directory.route(alias), options);
  }

  /** The same, for the last hop of a route. */
  routeArguments(route: Route, options: ConnectOptions = {}): string[] {
    const { fresh = false, tty = false, extra = [] } = options;
    const sharing = fresh ? NO_MASTER : this.masterArguments(route);
    return [...extra, tty ? '-tt' : '-T', ...sharing, ...this.hopArguments(route, fresh)];
  }

  spawn(route: Route, command: string, options?: ConnectOptions): ChildProcessWithoutNullStreams {
    // A dumb terminal gets no colours and no cursor movements.
    const env = options?.tty ? { TERM: 'dumb' } : {};
    return this.processes.spawn('ssh', [...this.routeArguments(route, options), command], env);
  }

  run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
    return this.processes.run(program, args, options);
  }

  /** Keeps logins within the first server's MaxStartups. Call the result once the login is over. */
  acquireLoginSlot([first]: Route): Promise<() => void> {
    const server = `${first?.host.hostname} ${first?.host.port}`;
    const queue = this.loginQueues.get(server) ?? pLimit(MAX_LOGINS_PER_SERVER);
    this.loginQueues.set(server, queue);
    return new Promise((resolve) => {
      const hold = (release: () => void): void => {
        setTimeout(release, MAX_LOGIN_SLOT_MS).unref();
        resolve(release);
      };
      void queue(() => new Promise<void>(hold));
    });
  }

  async runOnce(route: Route, command: string[], options: LoginOptions): Promise<RunResult> {
    const args = [...this.routeArguments(route, options), ...command];
    return tracedSsh('ssh login', route, async (span) => {
      const release = await this.acquireLoginSlot(route);
      const result = await this.run('ssh', args, options).finally(release);
      if (result.code === null) span?.fail(result.timedOut ? 'timeout' : 'terminated');
      else span?.set({ 'process.exit.code': result.code });
      if (result.code === 255) span?.fail('ssh_failed');
      return result;
    });
  }

  /** Logs in anew, and again if the connection drops, so the command must be safe to repeat. */
  async runFresh(route: Route, command: string[], options: LoginOptions): Promise<RunResult> {
    let waitedMs = 0;
    for (let attempt = 0; ; attempt++) {
      const timeoutSeconds = options.timeoutSeconds - waitedMs / 1000;
      const fresh = { ...options, timeoutSeconds, fresh: true };
      const result = await this.runOnce(route, command, fresh);
      const delay = retryDelayMs(attempt);
      waitedMs += delay;
      const mayRetry = attempt < LOGIN_RETRIES && waitedMs < (options.timeoutSeconds * 1000) / 2;
      if (!mayRetry || result.code !== 255 || !wasDropped(route, result.stderr)) return result;
      await sleep(delay);
    }
  }

  /** Makes the next call log in anew. Commands that are running go on. */
  async disconnect(alias: string): Promise<void> {
    // Finds a master that an earlier server left. An alias that no longer resolves has none to find.
    await this.arguments(alias).catch(() => undefined);
    const sockets = [...(this.sockets.get(alias) ?? [])].filter((socket) => existsSync(socket));
    this.sockets.delete(alias);
    const timeoutSeconds = this.settings.hostops.resolveSeconds;
    for (const socket of sockets) {
      const args = ['-F', '/dev/null', '-S', socket, '-O', 'stop', '--', alias];
      await this.run('ssh', args, { timeoutSeconds });
    }
  }

  /** ssh passes no `-o` on to the hops of a ProxyJump, so the route is spelt out as a ProxyCommand. */
  private hopArguments(route: Route, fresh: boolean): string[] {
    const hop = route.at(-1);
    if (!hop) return [];
    const args = [
      ...this.directory.configArguments(),
      ...loginArguments(hop.host, this.settings.hostops.loginSeconds),
    ];
    if (route.length > 1) {
      const proxy = [
        ...forwardArguments(hop.host),
        ...(fresh ? NO_MASTER : asArguments(['ControlMaster=no'])),
        ...this.hopArguments(route.slice(0, -1), fresh),
      ];
      const words = proxy.map((word) => (/^[\w=./-]+$/.test(word) ? word : quote(word)));
      args.push('-o', `ProxyCommand=ssh ${words.join(' ').replaceAll('%', '%%')}`);
    } else {
      args.push(...this.directory.proxyArguments(hop.host));
    }
    return [...args, ...destinationArguments(hop.destination)];
  }

  private masterArguments(route: Route): string[] {
    const seconds = Math.ceil(this.settings.hostops.controlPersistSeconds);
    // ssh reads a ControlPersist of 0 as unlimited.
    if (seconds === 0) return NO_MASTER;
    const name = routeIdentity(route).slice(0, SOCKET_NAME_BYTES);
    const socket = join(runtimeDirectory(), name);
    const alias = route.at(-1)?.host.alias ?? '';
    this.sockets.set(alias, (this.sockets.get(alias) ?? new Set<string>()).add(socket));
    const master = ['ControlMaster=auto', `ControlPath=${socket}`, `ControlPersist=${seconds}`];
    return asArguments(master);
  }
}
