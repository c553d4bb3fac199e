import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { Declarations } from './config-tree';
import {
  type Destination,
  destinationArguments,
  jumpsOf,
  parseResolvedHost,
  type ResolvedHost,
} from './host';
import { Processes } from './processes.service';
import { type ConfigSnapshot, SshConfig } from './ssh-config.service';

const PARALLEL_RESOLUTIONS = 16;
const MAX_JUMPS = 8;

export interface Hop {
  readonly destination: Destination;
  readonly host: ResolvedHost;
}

/** Nearest hop first. */
export type Route = readonly Hop[];

/** The hosts of the SSH config. What ssh says of them is kept until a config file changes. */
@Injectable()
export class HostDirectory {
  private readonly slots = pLimit(PARALLEL_RESOLUTIONS);
  private readonly resolved = new WeakMap<ConfigSnapshot, Map<string, Promise<ResolvedHost>>>();

  constructor(
    private readonly settings: Settings,
    private readonly config: SshConfig,
    private readonly processes: Processes,
  ) {}

  declarations(): Declarations {
    return this.config.snapshot().tree;
  }

  aliases(): string[] {
    const { aliases } = this.declarations();
    return [...new Set(aliases.map(({ alias }) => alias))];
  }

  async require(alias: string): Promise<ResolvedHost> {
    const snapshot = this.config.snapshot();
    if (!snapshot.tree.aliases.some((declared) => declared.alias === alias)) {
      throw new ToolFailure(
        `Unknown host ${JSON.stringify(alias)}: it is not an alias in ${this.config.paths.configFile}. ` +
          'list_hosts shows the aliases, and add_host adds one.',
      );
    }
    return this.lookUp({ name: alias }, snapshot);
  }

  /** What ssh would do with a name, which need not be an alias. */
  resolve(name: string): Promise<ResolvedHost> {
    return this.lookUp({ name }, this.config.snapshot());
  }

  /** Every hop on the way to a host, nearest first, and last the host itself. */
  route(name: string): Promise<Hop[]> {
    return this.routeTo({ name }, this.config.snapshot(), 0);
  }

  private async routeTo(
    destination: Destination,
    snapshot: ConfigSnapshot,
    depth: number,
  ): Promise<Hop[]> {
    if (depth > MAX_JUMPS) {
      throw new ToolFailure(
        `The ProxyJump of ${JSON.stringify(destination.name)} leads in a circle. Correct the SSH config.`,
      );
    }
    const host = await this.lookUp(destination, snapshot);
    const [first, ...later] = jumpsOf(host);
    // As in ssh, only the first hop is reached by a route of its own.
    const route = first ? await this.routeTo(first, snapshot, depth + 1) : [];
    for (const hop of later) {
      route.push({ destination: hop, host: await this.lookUp(hop, snapshot) });
    }
    return [...route, { destination, host }];
  }

  private lookUp(destination: Destination, snapshot: ConfigSnapshot): Promise<ResolvedHost> {
    const known = this.resolved.get(snapshot) ?? new Map<string, Promise<ResolvedHost>>();
    this.resolved.set(snapshot, known);
    const key = JSON.stringify(destination);
    let host = known.get(key);
    if (!host) {
      host = this.slots(() => this.askSsh(destination));
      known.set(key, host);
      host.catch(() => known.delete(key));
    }
    return host;
  }

  private async askSsh(destination: Destination): Promise<ResolvedHost> {
    const name = JSON.stringify(destination.name);
    // The name may reach a shell, through %h in a `Match exec` or a ProxyCommand.
    if (/^-|^$|[\p{Cc}\s'`"$\\;&<>|(){}]/u.test(destination.name)) {
      throw new ToolFailure(`${name} is not a host name that ssh can use safely.`);
    }
    const timeoutSeconds = this.settings.hostops.resolveSeconds;
    const args = ['-G', '-T', ...this.config.arguments(), ...destinationArguments(destination)];
    const result = await this.processes.run('ssh', args, { timeoutSeconds });
    if (result.code === 0) return parseResolvedHost(destination.name, result.stdout);
    throw new ToolFailure(
      result.timedOut
        ? `ssh -G did not resolve ${name} within HOSTOPS_MCP_SSH_G_TIMEOUT (${timeoutSeconds} s).`
        : `ssh rejects its config for ${name}. Correct this: ${result.stderr.trim()}`,
    );
  }
}
