import { join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { ResolvedHost } from '../ssh/host';
import type { Hop } from '../ssh/host-directory.service';
import { Logins } from '../ssh/logins.service';
import type { RunResult } from '../ssh/processes.service';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments } from '../ssh/ssh-options';
import { readBytes } from './file-edit';
import { type HostKey, keysOf } from './known-hosts';
import { inScratchDirectory } from './scratch-directory';

const NAME = 'scanned';

/** Has ssh record whatever key it is shown, and offer the unverified host nothing. */
const SCAN_OPTIONS = [
  `HostKeyAlias=${NAME}`,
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

/** Fetches a host's keys with ssh itself, since ssh-keyscan knows no jumps or proxies. */
@Injectable()
export class KeyScanner {
  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly logins: Logins,
  ) {}

  async scan(host: ResolvedHost, route: readonly Hop[], signal: AbortSignal): Promise<HostKey[]> {
    const scans = await Promise.all(
      algorithmFamilies(host).map((algorithms) => this.scanFor(algorithms, route, signal)),
    );
    if (signal.aborted) throw new ToolFailure(CANCELLED);
    if (scans.some(({ keys, timedOut }) => timedOut && keys.length === 0)) {
      throw new ToolFailure(
        `${host.alias} did not show its keys within HOSTOPS_MCP_KEYSCAN_TIMEOUT (${this.settings.hostops.keyscanSeconds} s). check_hosts tests whether it is up.`,
      );
    }
    const keys = scans.flatMap((scan) => scan.keys);
    if (keys.length > 0) return keys;
    throw new ToolFailure(explainSshFailure(host.alias, scans[0]?.stderr ?? ''));
  }

  private scanFor(
    algorithms: string,
    route: readonly Hop[],
    signal: AbortSignal,
  ): Promise<RunResult & { keys: HostKey[] }> {
    return inScratchDirectory(async (scratch) => {
      const file = join(scratch, 'known_hosts');
      const own = [`UserKnownHostsFile=${file}`, `HostKeyAlgorithms=${algorithms}`];
      const extra = asArguments([...own, ...SCAN_OPTIONS]);
      const args = [...this.ssh.routeArguments(route, { fresh: true, extra }), 'exit'];
      const timeoutSeconds = this.settings.hostops.keyscanSeconds;
      const result = await this.logins.run(route, args, { timeoutSeconds, signal });
      return { ...result, keys: keysOf((await readBytes(file)) ?? '', NAME) };
    });
  }
}

/** A connection shows one key, so each kind that the config allows takes a connection. */
function algorithmFamilies({ options }: ResolvedHost): string[] {
  const allowed = options.get('hostkeyalgorithms')?.split(',') ?? [];
  return [/^ssh-ed25519$/, /^ecdsa-sha2-nistp\d+$/, /^(rsa-sha2-\d+|ssh-rsa)$/, /^ssh-dss$/]
    .map((family) => allowed.filter((algorithm) => family.test(algorithm)).join(','))
    .filter(Boolean);
}
