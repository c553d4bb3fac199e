import { Injectable } from '@nestjs/common';
import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { Settings } from '../../config/settings';
import { quote } from '../shell/quote';
import { ConfigTree } from './config-tree';
import type { ResolvedHost } from './host';

/** Options that only Apple's ssh knows. Any other rejects the whole config for them. */
const APPLE_KEYWORDS = ['usekeychain', 'applemultipath'];

export interface ConfigPaths {
  readonly configFile: string;
  readonly managedConfigFile: string;
}

export interface ConfigSnapshot {
  readonly tree: ConfigTree;
  /** Changes with any file that ssh reads its options from. */
  readonly digest: string;
  /** What makes ssh accept the config, where it needs something. */
  readonly ignoreUnknown?: string;
}

/** Which config ssh reads, and what it holds now. */
@Injectable()
export class SshConfig {
  readonly paths: ConfigPaths;
  private last?: ConfigSnapshot & { trees: ConfigTree[] };

  constructor(private readonly settings: Settings) {
    const configFile = settings.hostops.configFile ?? join(accountHome(), '.ssh', 'config');
    const managedConfigFile =
      settings.hostops.managedConfigFile ?? join(dirname(configFile), 'config.d', 'mcp.conf');
    this.paths = { configFile, managedConfigFile };
  }

  arguments(): string[] {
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
    this.last = { tree, trees, digest, ignoreUnknown: ignoreUnknownFor(trees) };
    return this.last;
  }
}

/** ssh takes the first IgnoreUnknown, which is ours, so ours must hold the user's patterns too. */
function ignoreUnknownFor(trees: readonly ConfigTree[]): string | undefined {
  const used = APPLE_KEYWORDS.filter((word) => trees.some(({ keywords }) => keywords.has(word)));
  if (used.length === 0) return undefined;
  const own = trees.flatMap(({ ignoredUnknown }) => ignoredUnknown.join().split(/[,\s]+/));
  return `IgnoreUnknown=${[...new Set([...used, ...own])].filter(Boolean).join()}`;
}

/** ssh finds its config through the account database, not through $HOME. */
function accountHome(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homedir();
  }
}
