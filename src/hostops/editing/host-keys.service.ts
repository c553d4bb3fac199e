import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { ResolvedHost } from '../ssh/host';
import { type Hop, HostDirectory } from '../ssh/host-directory.service';
import { SshClient } from '../ssh/ssh-client.service';
import { editFile, readBytes } from './file-edit';
import { parseTarget } from './host-values';
import { KeyScanner } from './key-scanner.service';
import { judgeKeys } from './key-verdict';
import { fingerprint, type HostKey, keysOf, knownName, withKeys, withoutName } from './known-hosts';

interface Trust {
  readonly target: string;
  readonly replace: boolean;
  readonly fingerprint?: string;
}

interface Forgotten {
  target: string;
  known_hosts_file: string;
  removed: number;
}

interface Trusted extends Forgotten {
  added: number;
  keys: { type: string; fingerprint: string }[];
}

/** What known_hosts holds for a host. */
@Injectable()
export class HostKeys {
  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly directory: HostDirectory,
    private readonly scanner: KeyScanner,
  ) {}

  async trust(request: Trust, signal: AbortSignal): Promise<Trusted> {
    const { host, route } = await this.locate(request.target);
    const [file, ...otherFiles] = this.userFiles(host);
    if (file === undefined) {
      throw new ToolFailure(
        `The SSH config keeps no keys for ${host.alias}. Give it a UserKnownHostsFile that is a file.`,
      );
    }
    const name = nameOf(host);
    const offered = await this.scanner.scan(host, route, signal);
    const keys = pinned(offered, request.fingerprint);
    const globalFiles = filesOf(host, 'globalknownhostsfile');
    const elsewhere = await Promise.all([...otherFiles, ...globalFiles].map(readBytes));

    let counts = { added: 0, removed: 0 };
    await editFile(file, (text) => {
      const onFile = keysOf([text, ...elsewhere].join('\n'), name);
      const verdict = judgeKeys(offered, onFile);
      if (verdict === 'revoked') {
        throw new ToolFailure(`${name} offers a key that is marked @revoked: ${listed(offered)}.`);
      }
      if (verdict === 'changed' && !request.replace) throw changed(name, onFile, offered);
      counts = { added: 0, removed: 0 };
      if (verdict === 'trusted' && !request.replace) return text;
      const rest = withoutName(text, name);
      counts = { added: keys.length, removed: rest.removed };
      return withKeys(rest.text, name, keys, host.options.get('hashknownhosts') === 'yes');
    });
    if (request.replace) counts.removed += await this.forgetIn(otherFiles, name);
    const shown = keys.map((key) => ({ type: key.type, fingerprint: fingerprint(key) }));
    return { target: host.hostname, known_hosts_file: file, ...counts, keys: shown };
  }

  async forget(target: string): Promise<Forgotten> {
    const { host } = await this.locate(target);
    const removed = await this.forgetHost(host);
    return { target: host.hostname, known_hosts_file: this.userFiles(host)[0] ?? '', removed };
  }

  forgetHost(host: ResolvedHost): Promise<number> {
    return this.forgetIn(this.userFiles(host), nameOf(host));
  }

  /** Also closes every connection that rests on these keys, as a jump too. */
  private async forgetIn(files: readonly string[], name: string): Promise<number> {
    let total = 0;
    for (const file of files) {
      let { removed } = withoutName((await readBytes(file)) ?? '', name);
      if (removed === 0) continue;
      await editFile(file, (text) => {
        const rest = withoutName(text, name);
        removed = rest.removed;
        return rest.text;
      });
      total += removed;
    }
    const disconnecting = this.directory.aliases().map(async (alias) => {
      const route = await this.directory.route(alias).catch(() => []);
      if (route.some(({ host }) => nameOf(host) === name)) await this.ssh.disconnect(alias);
    });
    await Promise.all(disconnecting);
    return total;
  }

  private async locate(target: string): Promise<{ host: ResolvedHost; route: Hop[] }> {
    const isAlias = this.directory.aliases().includes(target);
    const destination = isAlias ? { name: target, port: undefined } : parseTarget(target);
    const resolved = await this.directory.resolve(destination.name);
    const host = { ...resolved, port: destination.port ?? resolved.port };
    const jumps = (await this.directory.route(destination.name)).slice(0, -1);
    return { host, route: [...jumps, { destination, host }] };
  }

  private userFiles(host: ResolvedHost): string[] {
    const { knownHostsFile } = this.settings.hostops;
    return (knownHostsFile ? [knownHostsFile] : filesOf(host, 'userknownhostsfile')).filter(
      (file) => file !== '/dev/null',
    );
  }
}

function nameOf({ hostname, port, options }: ResolvedHost): string {
  return knownName(hostname, port, options.get('hostkeyalias'));
}

/** `ssh -G` prints the paths unquoted, so only a space before a slash parts two of them. */
function filesOf({ options }: ResolvedHost, keyword: string): string[] {
  return (options.get(keyword)?.split(/ (?=\/)/) ?? []).filter((file) => file !== 'none');
}

function pinned(offered: HostKey[], expected: string | undefined): HostKey[] {
  if (expected === undefined) return offered;
  const keys = offered.filter((key) => fingerprint(key) === expected);
  if (keys.length > 0) return keys;
  throw new ToolFailure(
    `The host offers ${listed(offered)}, but not ${expected}. Nothing was changed. Check the address and the fingerprint.`,
  );
}

function changed(name: string, onFile: readonly HostKey[], keys: readonly HostKey[]): ToolFailure {
  return new ToolFailure(
    `The key of ${name} has changed. On file: ${listed(onFile)}. Offered now: ${listed(keys)}. ` +
      'Someone may be intercepting the connection, so nothing was changed. ' +
      'If the user confirms the new fingerprint, call trust_host again with replace: true.',
  );
}

function listed(keys: readonly HostKey[]): string {
  return keys.map((key) => `${key.type} ${fingerprint(key)}`).join(', ');
}
