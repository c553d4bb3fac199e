import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { HostKey, ResolvedHost, Route } from '../ssh/host';
import { HostDirectory } from '../ssh/host-directory.service';
import { inScratchDirectory } from '../../common/runtime-directory';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments } from '../ssh/ssh-options';
import { editFile, readBytes } from './file-edit';
import { parseTarget } from './host-block';
import { compareKeys, fingerprint, keysOf, knownName, withKeys, withoutName } from './known-hosts';

const SCAN_ALIAS = 'scanned';

/**
 * Makes ssh record whatever host key it is shown, without offering the unverified host any
 * credentials.
 */
const SCAN_OPTIONS = [
  `HostKeyAlias=${SCAN_ALIAS}`,
  'StrictHostKeyChecking=accept-new',
  'GlobalKnownHostsFile=/dev/null',
  'KnownHostsCommand=none',
  'VerifyHostKeyDNS=no',
  'NoHostAuthenticationForLocalhost=no',
  'CheckHostIP=no',
  'UpdateHostKeys=no',
  'PubkeyAuthentication=no',
  'ForwardAgent=no',
  'ForwardX11=no',
  'PermitLocalCommand=no',
];

export const forgetHostResult = z.object({
  target: z.string(),
  known_hosts_file: z.string(),
  removed: z.int(),
});

const shownKeys = z.array(z.object({ type: z.string(), fingerprint: z.string() }));

export const trustHostResult = forgetHostResult.extend({
  added: z.int(),
  keys: shownKeys,
});

export const offeredKeysSchema = z.object({
  match: z.enum(['new', 'trusted', 'changed', 'revoked']),
  offered: shownKeys,
  on_file: shownKeys,
});

type TrustRequest = { target: string; replace: boolean; fingerprint?: string };
export type Trusted = z.output<typeof trustHostResult>;

/** What known_hosts holds for a host. */
@Injectable()
export class HostKeys {
  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly directory: HostDirectory,
  ) {}

  async trust(request: TrustRequest, signal: AbortSignal): Promise<Trusted> {
    const { host, route } = await this.locate(request.target);
    const [file, ...otherFiles] = this.userFiles(host);
    if (file === undefined) {
      throw new ToolFailure(
        `The SSH config keeps no keys for ${host.alias}. Give it a UserKnownHostsFile that is a file.`,
      );
    }
    const name = nameOf(host);
    const offered = await this.scan(host, route, signal);
    const keys = pinned(offered, request.fingerprint);
    const globalFiles = filesOf(host, 'globalknownhostsfile');
    const elsewhere = await Promise.all([...otherFiles, ...globalFiles].map(readBytes));

    let counts = { added: 0, removed: 0 };
    await editFile(file, (text) => {
      const onFile = keysOf([text, ...elsewhere].join('\n'), name);
      const match = compareKeys(offered, onFile);
      if (match === 'revoked') {
        throw new ToolFailure(`${name} offers a key that is marked @revoked: ${listed(offered)}.`);
      }
      if (match === 'changed' && !request.replace) throw changed(name, onFile, offered);
      counts = { added: 0, removed: 0 };
      if (match === 'trusted' && !request.replace) return text;
      const rest = withoutName(text, name);
      counts = { added: keys.length, removed: rest.removed };
      return withKeys(rest.text, name, keys, host.options.get('hashknownhosts') === 'yes');
    });
    if (request.replace) counts.removed += await this.forgetIn(otherFiles, name);
    return { target: host.hostname, known_hosts_file: file, ...counts, keys: shown(keys) };
  }

  /** What `trust` would find. It changes nothing. */
  async offered(alias: string, signal: AbortSignal): Promise<z.output<typeof offeredKeysSchema>> {
    const { host, route } = await this.locate(alias);
    const offered = await this.scan(host, route, signal);
    const files = [...this.userFiles(host), ...filesOf(host, 'globalknownhostsfile')];
    const onFile = keysOf((await Promise.all(files.map(readBytes))).join('\n'), nameOf(host));
    return {
      match: compareKeys(offered, onFile),
      offered: shown(offered),
      on_file: shown(onFile.filter(({ marker }) => marker === '')),
    };
  }

  async forget(target: string): Promise<z.output<typeof forgetHostResult>> {
    const { host } = await this.locate(target);
    const removed = await this.forgetHost(host);
    return { target: host.hostname, known_hosts_file: this.userFiles(host)[0] ?? '', removed };
  }

  forgetHost(host: ResolvedHost): Promise<number> {
    return this.forgetIn(this.userFiles(host), nameOf(host));
  }

  /** Fetches a host's keys with ssh itself, since ssh-keyscan knows no jumps or proxies. */
  private async scan(host: ResolvedHost, route: Route, signal: AbortSignal): Promise<HostKey[]> {
    const timeoutSeconds = this.settings.hostops.keyscanSeconds;
    const scanning = algorithmFamilies(host).map((algorithms) =>
      inScratchDirectory(async (scratch) => {
        const file = join(scratch, 'known_hosts');
        const own = [`UserKnownHostsFile=${file}`, `HostKeyAlgorithms=${algorithms}`];
        const extra = asArguments([...own, ...SCAN_OPTIONS]);
        const result = await this.ssh.runFresh(route, ['exit'], { extra, timeoutSeconds, signal });
        return { ...result, keys: keysOf((await readBytes(file)) ?? '', SCAN_ALIAS) };
      }),
    );
    const scans = await Promise.all(scanning);
    if (signal.aborted) throw new ToolFailure(CANCELLED);
    if (scans.some(({ keys, timedOut }) => timedOut && keys.length === 0)) {
      throw new ToolFailure(
        `${host.alias} did not show its keys within HOSTOPS_MCP_KEYSCAN_TIMEOUT (${timeoutSeconds} s). check_hosts tests whether it is up.`,
      );
    }
    const keys = scans.flatMap((scan) => scan.keys);
    if (keys.length > 0) return keys;
    throw new ToolFailure(explainSshFailure(host.alias, scans[0]?.stderr ?? ''));
  }

  /**
   * Also closes every connection that was verified with these keys, even if the host is a jump
   * host.
   */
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

  private async locate(target: string): Promise<{ host: ResolvedHost; route: Route }> {
    const isAlias = this.directory.aliases().includes(target);
    const destination = isAlias ? { name: target, port: undefined } : parseTarget(target);
    const route = await this.directory.route(destination.name);
    const resolved = (route.at(-1) as Route[number]).host;
    const host = { ...resolved, port: destination.port ?? resolved.port };
    return { host, route: route.with(-1, { destination, host }) };
  }

  private userFiles(host: ResolvedHost): string[] {
    const { knownHostsFile } = this.settings.hostops;
    const files = knownHostsFile ? [knownHostsFile] : filesOf(host, 'userknownhostsfile');
    return files.filter((file) => file !== '/dev/null');
  }
}

function nameOf({ hostname, port, options }: ResolvedHost): string {
  return knownName(hostname, port, options.get('hostkeyalias'));
}

/** `ssh -G` prints the paths unquoted, so split only at a space before a slash. */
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

function shown(keys: readonly HostKey[]): z.output<typeof shownKeys> {
  return keys.map((key) => ({ type: key.type, fingerprint: fingerprint(key) }));
}

function listed(keys: readonly HostKey[]): string {
  return keys.map((key) => `${key.type} ${fingerprint(key)}`).join(', ');
}

/**
 * A connection reveals one host key, so each key type that the config allows needs its own
 * connection.
 */
function algorithmFamilies({ options }: ResolvedHost): string[] {
  const allowed = options.get('hostkeyalgorithms')?.split(',') ?? [];
  return [/^ssh-ed25519$/, /^ecdsa-sha2-nistp\d+$/, /^(rsa-sha2-\d+|ssh-rsa)$/, /^ssh-dss$/]
    .map((family) => allowed.filter((algorithm) => family.test(algorithm)).join(','))
    .filter(Boolean);
}
