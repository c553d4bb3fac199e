import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { Settings } from '../../config/settings';
import type { ResolvedHost } from '../ssh/host';
import type { Route } from '../ssh/host-directory.service';
import { Logins, PARALLEL_LOGINS_A_SERVER } from '../ssh/logins.service';
import { SshClient } from '../ssh/ssh-client.service';
import { explainSshFailure } from '../ssh/ssh-failure';
import { asArguments } from '../ssh/ssh-options';
import { JumpProbe } from './jump-probe.service';
import { routeKey, type Target } from './target';
import { probeTcp } from './tcp-probe';
import { AVAILABLE, endpointOf, noAnswer, unavailable, type Verdict } from './verdict';

const PARALLEL_SOCKETS = 512;
const PARALLEL_PROCESSES = 128;

/** With no key known, ssh gives up after the server's greeting and before any login. */
const GREETING_ONLY = asArguments([
  'LogLevel=DEBUG1',
  'UserKnownHostsFile=/dev/null',
  'GlobalKnownHostsFile=/dev/null',
  'StrictHostKeyChecking=yes',
  'PreferredAuthentications=none',
]);

/** Finds out which hosts answer, each along the route that ssh would take. */
@Injectable()
export class Prober {
  private readonly sockets = pLimit(PARALLEL_SOCKETS);
  private readonly processes = pLimit(PARALLEL_PROCESSES);

  constructor(
    private readonly settings: Settings,
    private readonly ssh: SshClient,
    private readonly logins: Logins,
    private readonly jumps: JumpProbe,
  ) {}

  /** By alias. All targets are waited for at once. */
  async reach(targets: Target[], signal: AbortSignal): Promise<Map<string, Verdict>> {
    const groups = groupBy(targets, ({ host, route }) =>
      route.length > 1 ? `behind ${routeKey(route.slice(0, -1))}` : serverOf(host),
    );
    const verdicts = await Promise.all(
      groups.map(async (group) => {
        const found = await this.reachGroup(group, signal);
        return group.map(({ host }, index) => {
          const verdict = Array.isArray(found) ? (found[index] as Verdict) : found;
          return [host.alias, verdict] as const;
        });
      }),
    );
    return new Map(verdicts.flat());
  }

  /** By alias. Logs in anew to each target. */
  async logIn(targets: Target[], signal: AbortSignal): Promise<Map<string, Verdict>> {
    const groups = groupBy(targets, ({ host, route }) => serverOf(route[0]?.host ?? host));
    const logins = groups.flatMap((group) => {
      const server = pLimit(PARALLEL_LOGINS_A_SERVER);
      return group.map(async (target) => {
        const verdict = await server(() => this.processes(() => this.deep(target, signal)));
        return [target.host.alias, verdict] as const;
      });
    });
    return new Map(await Promise.all(logins));
  }

  /** One verdict for the whole group, or one for each of it. */
  private async reachGroup(group: Group, signal: AbortSignal): Promise<Verdict | Verdict[]> {
    const { host, route } = group[0];
    const entry = route[0]?.host ?? host;
    const jump = route.slice(0, -1);
    if (!entry.options.has('proxycommand')) {
      const { connectSeconds } = this.settings.hostops;
      const verdict = await this.sockets(() => probeTcp(entry, connectSeconds));
      if (jump.length === 0) return verdict;
      if (verdict.status !== 'available') {
        return { ...verdict, detail: `The jump host ${entry.alias} is down. ${verdict.detail}` };
      }
    }
    const hosts = group.map((target) => target.host);
    return this.processes((): Promise<Verdict | Verdict[]> =>
      jump.length > 0 ? this.jumps.probe(jump, hosts, signal) : this.greeting(route, signal),
    );
  }

  private async greeting(route: Route, signal: AbortSignal): Promise<Verdict> {
    const timeoutSeconds = this.settings.hostops.jumpSeconds;
    const args = this.ssh.routeArguments(route, { fresh: true, extra: ['-N', ...GREETING_ONLY] });
    const { stderr, timedOut } = await this.ssh.run('ssh', args, { timeoutSeconds, signal });
    if (/^debug1: Remote protocol version/m.test(stderr)) return AVAILABLE;
    if (timedOut) return noAnswer('its ProxyCommand', 'HOSTOPS_MCP_JUMP_TIMEOUT', timeoutSeconds);
    const said = stderr
      .split(/[\r\n]+/)
      .filter((line) => line && !/^(debug\d|OpenSSH_)/.test(line));
    return unavailable(`Its ProxyCommand reached no SSH server: ${said.slice(-3).join(' ')}`);
  }

  private async deep({ host, route }: Target, signal: AbortSignal): Promise<Verdict> {
    const timeoutSeconds = this.settings.hostops.deepSeconds;
    const args = [...this.ssh.routeArguments(route, { fresh: true }), 'true'];
    const { code, stderr, timedOut } = await this.logins.run(route, args, {
      timeoutSeconds,
      signal,
    });
    if (code === 0) return AVAILABLE;
    if (timedOut) return noAnswer(host.alias, 'HOSTOPS_MCP_DEEP_TIMEOUT', timeoutSeconds);
    if (code === 255) return unavailable(explainSshFailure(host.alias, stderr));
    const said = stderr.trim().split('\n').at(-1) ?? '';
    return unavailable(`The login works, but "true" exited with ${code}. ${said}`.trim());
  }
}

type Group = [Target, ...Target[]];

function groupBy(targets: Target[], keyOf: (target: Target) => string): Group[] {
  const groups = new Map<string, Group>();
  for (const target of targets) {
    const key = keyOf(target);
    const group = groups.get(key);
    if (group) group.push(target);
    else groups.set(key, [target]);
  }
  return [...groups.values()];
}

/** The same for aliases that lead to one sshd. Where a ProxyCommand leads is its own affair. */
function serverOf(host: ResolvedHost): string {
  const { alias, options } = host;
  if (options.has('proxycommand')) return `proxy of ${alias}`;
  return [endpointOf(host), options.get('addressfamily'), options.get('bindaddress')].join(' ');
}
