import { Injectable } from '@nestjs/common';
import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { Settings } from '../../config/settings';
import { ConfigTree } from './config-tree';

export interface ConfigPaths {
  readonly configFile: string;
  readonly managedConfigFile: string;
}

export interface ConfigSnapshot {
  readonly tree: ConfigTree;
  /** Changes with any file that ssh reads its options from. */
  readonly digest: string;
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
    const args: string[] = [];
    // ssh refuses a missing file, which to us is a config with no hosts yet.
    if (configFile) args.push('-F', existsSync(configFile) ? configFile : '/dev/null');
    if (knownHostsFile) {
      const escaped = knownHostsFile.replace(/["\\]/g, '\\$&').replaceAll('%', '%%');
      args.push('-o', `UserKnownHostsFile="${escaped}"`);
    }
    return args;
  }

  /** The same object for as long as no file changes. */
  snapshot(): ConfigSnapshot {
    if (this.last?.trees.every((tree) => tree.isCurrent())) return this.last;
    const tree = new ConfigTree(this.paths.configFile);
    const trees = this.settings.hostops.configFile
      ? [tree]
      : [tree, new ConfigTree('/etc/ssh/ssh_config', '/etc/ssh')];
    this.last = { tree, trees, digest: trees.map(({ digest }) => digest).join('') };
    return this.last;
  }
}

/** ssh finds its config through the account database, not through $HOME. */
function accountHome(): string {
  try {
    return userInfo().homedir;
  } catch {
    return homedir();
  }
}
