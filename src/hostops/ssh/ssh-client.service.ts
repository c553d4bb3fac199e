import { Injectable } from '@nestjs/common';
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../common/sha256';
import { Settings } from '../../config/settings';
import { quote } from '../shell/quote';
import { destinationArguments } from './host';
import { HostDirectory, type Route } from './host-directory.service';
import { Processes, type RunOptions, type RunResult, type SpawnOptions } from './processes.service';
import { runtimeDirectory, SOCKET_NAME_BYTES } from './runtime-directory';
import { type ConfigPaths, SshConfig } from './ssh-config.service';
import { asArguments, forwardArguments, loginArguments, NO_MASTER } from './ssh-options';

export interface ConnectOptions {
  /** Log in anew, through no master. */
  readonly fresh?: boolean;
  readonly tty?: boolean;
  /** Options for ssh. They come first, so they win over ours. */
  readonly extra?: readonly string[];
}

/** Stands for every option of every hop: ssh's own %C overlooks keys and jumps. */
export function routeIdentity(route: Route): string {
  return sha256(JSON.stringify(route.map(({ host }) => [host.alias, ...host.options])));
}

/** Builds ssh's command lines, and runs OpenSSH's programs. */
@Injectable()
export class SshClient {
  readonly paths: ConfigPaths;
  /** By alias, so that a connection can be closed after its alias has changed or gone. */
  private readonly sockets = new Map<string, Set<string>>();

  constructor(
    private readonly settings: Settings,
    private readonly config: SshConfig,
    private readonly directory: HostDirectory,
    private readonly processes: Processes,
  ) {
    this.paths = config.paths;
  }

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

  spawn(
    program: string,
    args: readonly string[],
    options?: SpawnOptions,
  ): ChildProcessWithoutNullStreams {
    return this.processes.spawn(program, args, options);
  }

  run(program: string, args: readonly string[], options: RunOptions): Promise<RunResult> {
    return this.processes.run(program, args, options);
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
      ...this.config.arguments(),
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
      args.push(...this.config.proxyArguments(hop.host));
    }
    return [...args, ...destinationArguments(hop.destination)];
  }

  private masterArguments(route: Route): string[] {
    const seconds = Math.ceil(this.settings.hostops.controlPersistSeconds);
    // To ssh, a ControlPersist of 0 means for ever.
    if (seconds === 0) return NO_MASTER;
    const name = routeIdentity(route).slice(0, SOCKET_NAME_BYTES);
    const socket = join(runtimeDirectory(), name);
    const alias = route.at(-1)?.host.alias ?? '';
    this.sockets.set(alias, (this.sockets.get(alias) ?? new Set<string>()).add(socket));
    return asArguments([
      'ControlMaster=auto',
      `ControlPath=${socket}`,
      `ControlPersist=${seconds}`,
    ]);
  }
}
