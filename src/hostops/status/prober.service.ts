import { connect, isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { sha256 } from '../../common/sha256';
import { CANCELLED, ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { groupBy } from '../group-by';
import { endpointOf, type ResolvedHost, type Route } from '../ssh/host';
import { MAX_LOGINS_PER_SERVER, SshClient } from '../ssh/ssh-client.service';
import { diagnoseSshFailure } from '../ssh/ssh-failure';
import { asArguments, REPORT_LOGIN, SESSION_ENDED } from '../ssh/ssh-options';
import { JumpProbe } from './jump-probe.service';
import { AVAILABLE, noAnswer, type ProbeResult, unavailable, unknown } from './probe-result';

/** A host to probe, with the route that ends in it. */
export interface Target {
  readonly host: ResolvedHost;
  readonly route: Route;
}

/** Changes when any hop is repointed, or logged in to as someone else. */
export function routeKey(route: Route): string {
  const hops = route.map(({ host: { alias, hostname, port, user, options } }) => [
    ...[alias, hostname, port, user],
    ...['proxycommand', 'identityfile'].map((keyword) => options.get(keyword)),
  ]);
  return sha256(JSON.stringify(hops));
}

const PARALLEL_SOCKETS = 512;
const PARALLEL_PROCESSES = 128;

const DISABLED_ACCOUNT = /account is currently not available|(account|password) has expired/i;
/** What `REPORT_LOGIN` adds to stderr. */
const VERBOSE_LINES = /^(Authenticated to |Transferred: |Bytes per second: ).*/gm;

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
    private readonly jumps: JumpProbe,
  ) {}

  /** All targets are probed at once, and each is reported as soon as its group is done. */
  async probe(
    targets: Target[],
    deep: boolean,
    signal: AbortSignal,
    report: (target: Target, result: ProbeResult) => void,
  ): Promise<void> {
    const groups = groupBy(targets, ({ host, route }) =>
      deep || route.length === 1
        ? serverOf(route[0]?.host ?? host)
        : `behind ${routeKey(route.slice(0, -1))}`,
    );
    const probing = groups.map(async (group) => {
      const found = await (deep ? this.checkLogins(group, signal) : this.checkPorts(group, signal));
      // A probe that was cut short looks like a host that is down.
      if (signal.aborted) return;
      group.forEach((target, index) => report(target, found[index] as ProbeResult));
    });
    await Promise.all(probing);
    if (signal.aborted) throw new ToolFailure(CANCELLED);
  }

  private checkLogins(group: Group, signal: AbortSignal): Promise<ProbeResult[]> {
    return pLimit(MAX_LOGINS_PER_SERVER).map(group, (target) =>
      this.processes(() => this.logIn(target, signal)),
    );
  }

  private async checkPorts(group: Group, signal: AbortSignal): Promise<ProbeResult[]> {
    const { host, route } = group[0];
    const entry = route[0]?.host ?? host;
    const jump = route.slice(0, -1);
    if (!entry.options.has('proxycommand')) {
      const { connectSeconds } = this.settings.hostops;
      const result = await this.sockets(() => probeTcp(entry, connectSeconds));
      if (jump.length === 0) return group.map(() => result);
      const detail = `The jump host ${entry.alias} is down. ${result.detail}`;
      if (result.status !== 'available')
        return group.map(() => ({ ...result, detail, at_jump: true }));
    }
    const hosts = group.map((target) => target.host);
    if (jump.length > 0) return this.processes(() => this.jumps.probe(jump, hosts, signal));
    const result = await this.processes(() => this.greeting(route, signal));
    return group.map(() => result);
  }

  private async greeting(route: Route, signal: AbortSignal): Promise<ProbeResult> {
    const timeoutSeconds = this.settings.hostops.jumpSeconds;
    const args = this.ssh.routeArguments(route, { fresh: true, extra: ['-N', ...GREETING_ONLY] });
    const { stderr, timedOut } = await this.ssh.run('ssh', args, { timeoutSeconds, signal });
    if (/^debug1: Remote protocol version/m.test(stderr)) return AVAILABLE;
    if (timedOut) return noAnswer('its ProxyCommand', 'HOSTOPS_MCP_JUMP_TIMEOUT', timeoutSeconds);
    const lines = stderr.split(/[\r\n]+/);
    const said = lines.filter((line) => line && !/^(debug\d|OpenSSH_)/.test(line));
    return unavailable(`Its ProxyCommand reached no SSH server: ${said.slice(-3).join(' ')}`);
  }

  private async logIn({ host, route }: Target, signal: AbortSignal): Promise<ProbeResult> {
    const timeoutSeconds = this.settings.hostops.deepSeconds;
    const options = { timeoutSeconds, signal, extra: REPORT_LOGIN };
    const { code, stdout, stderr, timedOut } = await this.ssh.runFresh(route, ['true'], options);
    if (code === 0) return AVAILABLE;
    if (timedOut) return noAnswer(host.alias, 'HOSTOPS_MCP_DEEP_TIMEOUT', timeoutSeconds);
    if (code === 255 && !SESSION_ENDED.test(stderr)) {
      return { status: 'unavailable', ...diagnoseSshFailure(host.alias, stderr) };
    }
    const output = (stdout + stderr.replace(VERBOSE_LINES, '')).trim();
    const detail = `The login works, but "true" exited with ${code}. ${output.split('\n').at(-1)}`;
    // A switch answers that it has no such command. A disabled account is silent, or says so.
    const isDisabled = output === '' || DISABLED_ACCOUNT.test(output);
    return { status: isDisabled ? 'unavailable' : 'available', detail: detail.trim() };
  }
}

type Group = [Target, ...Target[]];

/** Equal for aliases that lead to the same sshd. A ProxyCommand's destination is unknown. */
function serverOf(host: ResolvedHost): string {
  const { alias, options } = host;
  if (options.has('proxycommand')) return `proxy of ${alias}`;
  return [endpointOf(host), options.get('addressfamily'), options.get('bindaddress')].join(' ');
}

/**
 * A route that is still coming up, such as a VPN or a sleeping host on the LAN, first fails with
 * these.
 */
const NO_ROUTE = new Set(['EHOSTUNREACH', 'ENETUNREACH']);
const RETRY_EVERY_MS = 250;
const RETRY_FOR_MS = 2500;
const LOOKUP_MS = 10_000;
const FAMILIES: Record<string, number> = { inet: 4, inet6: 6 };

/** Whether the host's port accepts a connection. */
async function probeTcp(host: ResolvedHost, seconds: number): Promise<ProbeResult> {
  const deadline = performance.now() + RETRY_FOR_MS;
  let outcome = await tryConnect(host, seconds);
  while (NO_ROUTE.has(outcome) && performance.now() < deadline) {
    await sleep(RETRY_EVERY_MS);
    outcome = await tryConnect(host, seconds);
  }
  return tcpResult(outcome, endpointOf(host), seconds);
}

/** The outcome is `open`, `silent`, `unresolved`, or an error's code. */
export function tcpResult(outcome: string, endpoint: string, seconds: number): ProbeResult {
  if (outcome === 'open') return AVAILABLE;
  if (outcome === 'silent' || outcome === 'ETIMEDOUT') {
    return noAnswer(endpoint, 'HOSTOPS_MCP_CONNECT_TIMEOUT', seconds);
  }
  if (outcome === 'ECONNREFUSED')
    return unavailable(`${endpoint} refused the connection.`, 'refused');
  if (NO_ROUTE.has(outcome)) return unavailable(`There is no route to ${endpoint}.`, 'unreachable');
  if (outcome === 'ENOTFOUND')
    return unavailable(`DNS does not know the name of ${endpoint}.`, 'unknown_name');
  if (outcome === 'EAI_AGAIN' || outcome === 'unresolved') {
    return unavailable(`DNS gave no answer for ${endpoint}.`, 'unknown_name');
  }
  if (outcome === 'EMFILE' || outcome === 'ENFILE') {
    return unknown('MCP Box ran out of file descriptors. Raise its ulimit -n.');
  }
  return unavailable(`Cannot connect to ${endpoint}: ${outcome}.`);
}

function tryConnect({ hostname, port, options }: ResolvedHost, seconds: number): Promise<string> {
  return new Promise((resolve) => {
    const bound = options.get('bindaddress') ?? '';
    const socket = connect({
      host: hostname,
      port,
      family: FAMILIES[options.get('addressfamily') ?? ''],
      localAddress: isIP(bound) ? bound : undefined,
    });
    let timer: NodeJS.Timeout | undefined;
    const finish = (outcome: string): void => {
      clearTimeout(timer);
      socket.destroy();
      resolve(outcome);
    };
    const allow = (milliseconds: number, outcome: string): void => {
      clearTimeout(timer);
      // After an event-loop stall, timers run before sockets are polled. Let a waiting answer go
      // first.
      timer = setTimeout(() => setImmediate(finish, outcome), milliseconds);
    };
    // Lookups queue for a few threads, and that wait says nothing about the host.
    if (isIP(hostname)) allow(seconds * 1000, 'silent');
    else allow(LOOKUP_MS, 'unresolved');
    socket.once('lookup', () => socket.destroyed || allow(seconds * 1000, 'silent'));
    socket.once('connect', () => finish('open'));
    socket.on('error', (error: NodeJS.ErrnoException) => finish(error.code ?? error.message));
  });
}
