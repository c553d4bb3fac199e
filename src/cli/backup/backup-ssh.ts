import { readdir, readFile, stat } from 'node:fs/promises';
import { dirname, isAbsolute, join, normalize, relative } from 'node:path';
import { errorCode } from '../../common/disk';
import type { Settings } from '../../config/settings';
import { configWord } from '../../hostops/editing/host-block';
import { parseConfigLine } from '../../hostops/ssh/config-line';
import { ConfigTree, expandGlob } from '../../hostops/ssh/config-tree';
import { accountHome, sshConfigPaths } from '../../hostops/ssh/host-directory.service';
import type { LeaveOut, SshLayout } from './full-format';
import { fileEntry, type TarEntry } from './tar-stream';

/** These go wherever the importing machine's settings put them. Others go beside its SSH config. */
const ROLES = ['config', 'managed', 'known_hosts'] as const;
const KEY_KEYWORDS = ['identityfile', 'certificatefile'];
const PATH_KEYWORDS = ['include', 'userknownhostsfile', ...KEY_KEYWORDS];

export function sshLayoutOf(settings: Settings): SshLayout {
  const { configFile, managedConfigFile } = sshConfigPaths(settings);
  const home = accountHome();
  const known_hosts = settings.hostops.knownHostsFile ?? join(home, '.ssh', 'known_hosts');
  return { home, config: configFile, managed: managedConfigFile, known_hosts };
}

/** The SSH config and the files that it names, rather than all of `~/.ssh`. */
export async function* sshEntries(
  settings: Settings,
  withKeys: boolean,
  leaveOut: LeaveOut,
): AsyncIterable<TarEntry> {
  const keys: string[] = [];
  for (const [file, { path, isKey }] of await findFiles(settings)) {
    if (!(await stat(file).catch(() => undefined))?.isFile()) continue;
    if (!path) {
      leaveOut(`${file}, as it is outside the directory of the SSH config`);
    } else if (isKey && !withKeys) {
      keys.push(file);
    } else {
      const bytes = await readFile(file).catch((error: unknown) => {
        if (errorCode(error) !== 'EACCES') throw error;
        leaveOut(`${file}, as this user may not read it`);
      });
      // A wide pattern in the config may match a key too.
      if (bytes?.includes('PRIVATE KEY-----') && !withKeys) keys.push(file);
      else if (bytes) yield fileEntry(path, [bytes]);
    }
  }
  if (keys.length > 0)
    leaveOut(`SSH keys and passwords (--with-keys adds them): ${keys.join(', ')}`);
}

/** By their place on this machine. One without a path has no place in a backup. */
async function findFiles(
  settings: Settings,
): Promise<Map<string, { path?: string; isKey: boolean }>> {
  const layout = sshLayoutOf(settings);
  const directory = dirname(layout.config);
  const files = new Map<string, { path?: string; isKey: boolean }>();
  const add = (file: string, path: string | undefined, isKey = false): void => {
    if (!files.has(file)) files.set(file, { path, isKey });
  };
  const addMatches = (pattern: string, group: string, isKey = false): void => {
    for (const file of expandGlob(pattern).map(normalize)) {
      const inside = pathWithin(directory, file);
      add(file, inside && `ssh/${group}/${inside}`, isKey);
    }
  };

  for (const role of ROLES) add(layout[role], `ssh/${role}`);
  const { secretDir } = settings.hostops;
  for (const name of await readdir(secretDir).catch(() => [])) {
    if (/.\.secret$/.test(name)) add(join(secretDir, name), `ssh/secrets/${name}`, true);
  }
  const includes = new ConfigTree(layout.config).includes.map(({ pattern }) => pattern);
  for (const pattern of includes) addMatches(pattern, 'includes');
  for (const config of [layout.config, ...includes.flatMap(expandGlob)]) {
    const lines = (await readFile(config, 'utf8').catch(() => '')).split('\n');
    for (const { keyword, values } of lines.flatMap((line) => parseConfigLine(line) ?? [])) {
      if (keyword === 'include' || !PATH_KEYWORDS.includes(keyword)) continue;
      const isKey = KEY_KEYWORDS.includes(keyword);
      for (const value of values) {
        // A token such as %h stands for any host's file.
        const pattern = absolutePath(keyword, value, layout.home)?.replace(/%\w|\$\{\w+\}/g, '*');
        const suffixes = isKey ? ['', '.pub', '-cert.pub'] : [''];
        if (pattern) for (const suffix of suffixes) addMatches(pattern + suffix, 'files', isKey);
      }
    }
  }
  addMatches(join(layout.home, '.ssh', 'id_*'), 'files', true);
  return files;
}

/** Where an entry of the backup belongs on this machine, and its contents there. */
export function restoredSshFile(
  path: string,
  bytes: Buffer,
  from: SshLayout,
  settings: Settings,
): { file: string; bytes: Buffer } {
  const to = sshLayoutOf(settings);
  const [, group = '', ...rest] = path.split('/');
  const role = ROLES.find((each) => each === group);
  const directory = group === 'secrets' ? settings.hostops.secretDir : dirname(to.config);
  const isConfig = ['config', 'managed', 'includes'].includes(group);
  return {
    file: role ? to[role] : join(directory, ...rest),
    bytes: isConfig ? withMovedPaths(bytes, from, to) : bytes,
  };
}

/** `add_host` writes an absolute `Include`, which would find nothing under another home. */
function withMovedPaths(config: Buffer, from: SshLayout, to: SshLayout): Buffer {
  const move = (keyword: string, value: string): string => {
    const old = absolutePath(keyword, value, from.home);
    if (!old) return value;
    const role = ROLES.find((each) => from[each] === old);
    const inside = pathWithin(dirname(from.config), old);
    const moved = role ? to[role] : inside && join(dirname(to.config), inside);
    return !moved || moved === absolutePath(keyword, value, to.home) ? value : moved;
  };
  // One character a byte, so that the other lines stay the same in any encoding.
  const text = config.toString('latin1').replace(/[^\r\n]+/g, (bytes) => {
    const line = Buffer.from(bytes, 'latin1').toString();
    const { keyword = '', values = [] } = parseConfigLine(line) ?? {};
    if (!PATH_KEYWORDS.includes(keyword)) return bytes;
    const moved = values.map((value) => move(keyword, value));
    if (moved.every((value, index) => value === values[index])) return bytes;
    const start = /^\s*"?\w+"?/.exec(line)?.[0];
    return Buffer.from([start, ...moved.map(configWord)].join(' ')).toString('latin1');
  });
  return Buffer.from(text, 'latin1');
}

function absolutePath(keyword: string, value: string, home: string): string | undefined {
  const expanded = value.replace(/^(~|%d)(?=\/)/, () => home);
  if (isAbsolute(expanded)) return normalize(expanded);
  return keyword === 'include' ? join(home, '.ssh', expanded) : undefined;
}

function pathWithin(directory: string, file: string): string | undefined {
  const path = relative(directory, file);
  return path && path.split('/')[0] !== '..' ? path : undefined;
}
