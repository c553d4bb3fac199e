import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { attempt } from '../../common/attempt';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { quote } from '../shell/quote';
import { ConfigTree } from './config-tree';
import type { Destination, ResolvedHost, Route } from './host';
import { destinationArguments, jumpsOf, parseResolvedHost } from './host';
import { Processes } from './processes.service';

/** Options that only Apple's ssh knows. Any other rejects the whole config for them. */
const APPLE_KEYWORDS = ['usekeychain', 'applemultipath'];

interface ConfigSnapshot {
  readonly tree: ConfigTree;
  /** Changes with any file that ssh reads its options from. */
  readonly digest: string;
  /** Extra options that ssh needs to accept the config, if any. */
  readonly ignoreUnknown?: string;
  readonly resolved: Map<string, Promise<ResolvedHost>>;
}

const PARALLEL_RESOLUTIONS = 16;
const MAX_JUMPS = 8;

/** The SSH config and its hosts. What ssh says of them is kept until a config file changes. */
@Injectable()
export class HostDirectory {
  readonly paths: { readonly configFile: string; readonly managedConfigFile: string };
  private last?: ConfigSnapshot & { trees: ConfigTree[] };
  private readonly slots = pLimit(PARALLEL_RESOLUTIONS);

  constructor(
    private readonly settings: Settings,
    private readonly processes: Processes,
  ) {
    this.paths = sshConfigPaths(settings);
  }

  aliases(): string[] {
    const { aliases } = this.snapshot().tree;
    return [...new Set(aliases.map(({ alias }) => alias))];
  }

  async require(alias: string): Promise<ResolvedHost> {
    return this.lookUp({ name: alias }, this.snapshotWith(alias));
  }

  async requireRoute(alias: string): Promise<Route> {
    return this.routeTo({ name: alias }, this.snapshotWith(alias));
  }

  /** The name need not be an alias. */
  route(name: string): Promise<Route> {
    return this.routeTo({ name }, this.snapshot());
  }

  /** The arguments that make ssh read this config. */
  configArguments(): string[] {
    const { configFile, knownHostsFile } = this.settings.hostops;
    const { ignoreUnknown } = this.last ?? this.snapshot();
    const args = ignoreUnknown ? ['-o', ignoreUnknown] : [];
    // ssh refuses a missing file, which to us is a config with no hosts yet.
    if (configFile) args.push('-F', existsSync(configFile) ? configFile : '/dev/null');
    if (knownHostsFile) {
      const escaped = knownHostsFile.replace(/["\\]/g, '\\$&').replaceAll('%', '%%');
      args.push('-o', `UserKnownHostsFile="${escaped}"`);
    }
    return args;
  }

  /** An ssh that the user's own ProxyCommand starts reads the same config, and none of our options. */
  proxyArguments({ options }: ResolvedHost): string[] {
    const { ignoreUnknown } = this.last ?? this.snapshot();
    const [, ssh, rest] = /^((?:\S*\/)?ssh) (.*)$/.exec(options.get('proxycommand') ?? '') ?? [];
    if (!ignoreUnknown || !ssh) return [];
    return ['-o', `ProxyCommand=${ssh} -o ${quote(ignoreUnknown).replaceAll('%', '%%')} ${rest}`];
  }

  /** The same object for as long as no file changes. */
  snapshot(): ConfigSnapshot {
    if (this.last?.trees.every((tree) => tree.isCurrent())) return this.last;
    const tree = new ConfigTree(this.paths.configFile);
    const trees = this.settings.hostops.configFile
      ? [tree]
      : [tree, new ConfigTree('/etc/ssh/ssh_config', '/etc/ssh')];
    const digest = trees.map(({ digest }) => digest).join('');
    this.last = {
      tree,
      trees,
      digest,
      ignoreUnknown: ignoreUnknownFor(trees),
      resolved: new Map(),
    };
    return this.last;
  }

  private snapshotWith(alias: string): ConfigSnapshot {
    const snapshot = this.snapshot();
    if (snapshot.tree.aliases.some((declared) => declared.alias === alias)) return snapshot;
    throw new ToolFailure(
      `Unknown host ${JSON.stringify(alias)}: it is not an alias in ${this.paths.configFile}. ` +
        'list_hosts shows the aliases, and add_host adds one.',
    );
  }

  private async routeTo(to: Destination, config: ConfigSnapshot, depth = 0): Promise<Route> {
    if (depth > MAX_JUMPS) {
      const name = JSON.stringify(to.name);
      throw new ToolFailure(`The ProxyJump of ${name} forms a loop. Correct the SSH config.`);
    }
    const host = await this.lookUp(to, config);
    const [first, ...later] = jumpsOf(host);
    // As in ssh, only the first hop is reached by a route of its own.
    const route = first ? [...(await this.routeTo(first, config, depth + 1))] : [];
    for (const hop of later) route.push({ destination: hop, host: await this.lookUp(hop, config) });
    return [...route, { destination: to, host }];
  }

  private lookUp(destination: Destination, { resolved }: ConfigSnapshot): Promise<ResolvedHost> {
    const key = JSON.stringify(destination);
    const host = resolved.get(key) ?? this.slots(() => this.askSsh(destination));
    resolved.set(key, host);
    host.catch(() => resolved.delete(key));
    return host;
  }

  private async askSsh(destination: Destination): Promise<ResolvedHost> {
    const name = JSON.stringify(destination.name);
    // The name may reach a shell, through %h in a `Match exec` or a ProxyCommand.
    if (/^-|^$|[\p{Cc}\s'`"$\\;&<>|(){}]/u.test(destination.name)) {
      throw new ToolFailure(`${name} is not a host name that ssh can use safely.`);
    }
    const timeoutSeconds = this.settings.hostops.resolveSeconds;
    const args = ['-G', '-T', ...this.configArguments(), ...destinationArguments(destination)];
    const result = await this.processes.run('ssh', args, { timeoutSeconds });
    if (result.code === 0) return parseResolvedHost(destination.name, result.stdout);
    throw new ToolFailure(
      result.timedOut
        ? `ssh -G did not resolve ${name} within HOSTOPS_MCP_SSH_G_TIMEOUT (${timeoutSeconds} s).`
        : `ssh rejects its config for ${name}. Correct this: ${result.stderr.trim()}`,
    );
  }
}

/** ssh takes the first IgnoreUnknown, which is ours, so ours must hold the user's patterns too. */
function ignoreUnknownFor(trees: readonly ConfigTree[]): string | undefined {
  const used = APPLE_KEYWORDS.filter((word) => trees.some(({ keywords }) => keywords.has(word)));
  if (used.length === 0) return undefined;
  const own = trees.flatMap(({ ignoredUnknown }) => ignoredUnknown.join().split(/[,\s]+/));
  return `IgnoreUnknown=${[...new Set([...used, ...own])].filter(Boolean).join()}`;
}

export function sshConfigPaths({ hostops }: Settings): HostDirectory['paths'] {
  const configFile = hostops.configFile ?? join(accountHome(), '.ssh', 'config');
  const managedConfigFile =
    hostops.managedConfigFile ?? join(dirname(configFile), 'config.d', 'mcp.conf');
  return { configFile, managedConfigFile };
}

/** ssh finds its config through the account database, not through $HOME. */
export function accountHome(): string {
  return attempt(() => userInfo().homedir) ?? homedir();
}
