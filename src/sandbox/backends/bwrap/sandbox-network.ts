import type { Socket as DatagramSocket } from 'node:dgram';
import type { Server, Socket } from 'node:net';
import type { HostAndPort } from '../../../config/parsers';
import type { Settings } from '../../../config/settings';
import type { Dial, EgressDialer } from '../../egress/egress-dialer.service';
import { EgressProxy } from '../../egress/egress-proxy';
import { NameServer } from '../../egress/name-server';
import { NetworkFailures } from '../../egress/network-failures';
import {
  type Forward,
  loopbackAddress,
  planForwards,
  proxyPortBeside,
} from '../../egress/network-rule';
import { formatTarget, ProxyError } from '../../egress/proxy-request';
import type { NetworkPolicy } from '../../program';
import type { NetworkAgent } from './network-agent';

const NAME_SERVER = '127.0.0.53';
/** A connecting socket resends its SYN after 1 s, 2 s, 4 s and so on. If none arrives, it has given up. */
const REPEAT_SLACK_MS = 2000;

export const RESOLVER_FILES = {
  '/etc/hosts': '127.0.0.1 localhost sandbox\n::1 localhost\n',
  '/etc/resolv.conf': `nameserver ${NAME_SERVER}\noptions edns0\n`,
  '/etc/nsswitch.conf': 'hosts: files dns\n',
};

interface Handshake {
  readonly began: number;
  readonly abandoned: AbortController;
  timer?: NodeJS.Timeout;
  isAnswered?: boolean;
}

/**
 * A sandbox has only a loopback interface. The server makes all its connections: those requested
 * through the HTTP proxy, and plain TCP ones, whose SYN the network agent reports.
 */
export class SandboxNetwork {
  readonly proxyPort: number;
  readonly failures = new NetworkFailures(() => this.flush());
  private readonly forwards: Forward[];
  private readonly dial: Dial;
  private readonly names: NameServer;
  private readonly handshakes = new Map<string, Handshake>();
  private readonly explaining = new Map<number, Promise<void>>();
  private readonly closed = new AbortController();
  private agent?: NetworkAgent;
  private proxy?: EgressProxy;

  constructor(
    dialer: EgressDialer,
    private readonly settings: Settings,
    policy?: NetworkPolicy,
  ) {
    this.forwards = planForwards(dialer.listed(policy));
    this.proxyPort = proxyPortBeside(this.forwards);
    this.dial = dialer.forPolicy(policy);
    this.names = new NameServer(dialer.namesFor(policy), this.failures.add);
  }

  get variables(): Record<string, string> {
    const names = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];
    return Object.fromEntries(names.map((name) => [name, `http://127.0.0.1:${this.proxyPort}`]));
  }

  /** Call before untrusted code runs. If it rejects, the proxy still works, but nothing else. */
  async open(listener: Server, agent: NetworkAgent): Promise<void> {
    const { workerConnections } = this.settings.limits;
    const proxy = new EgressProxy(listener, this.dialForProxy, workerConnections);
    [this.agent, this.proxy] = [agent, proxy];
    proxy.onFailure = this.failures.add;
    if (this.closed.signal.aborted) return this.close();

    agent.onEvent = (kind, host = '', port, ...tool) => {
      const target = { host, port: Number(port) };
      if (kind === 'syn') void this.onHandshake(agent, proxy, target, tool);
      else if (kind === 'closed') this.explainLoopback(target);
      else
        this.failures.add(
          `${formatTarget(target)} cannot be reached by UDP: tools can use only TCP`,
        );
    };
    await agent.ask('enter');
    const forward = async ({ address, target }: Forward): Promise<void> =>
      proxy.forward(await agent.ask<Server>('listen', address, target.port), target);
    const serveNames = (socket: DatagramSocket): void => {
      this.names.serve(socket);
      if (this.closed.signal.aborted) socket.close();
      else this.closed.signal.addEventListener('abort', () => socket.close());
    };
    const ipv6 = this.forwards.filter(({ address }) => address === '::1');
    await Promise.all([
      agent.ask<DatagramSocket>('bind', NAME_SERVER, 53).then(serveNames),
      ...this.forwards.filter((each) => !ipv6.includes(each)).map(forward),
      // The kernel may lack IPv6, and the server then has none to offer either.
      Promise.allSettled([agent.ask('ipv6'), ...ipv6.map(forward)]),
    ]);
  }

  expectCalls(count: number): void {
    this.proxy?.expectCalls(count);
  }

  close(): void {
    this.closed.abort();
    this.proxy?.close();
    this.agent?.stop();
    for (const { abandoned } of this.handshakes.values()) abandoned.abort();
  }

  /**
   * The tool's `connect` succeeds or fails as the server's does, so it can tell an open port from a
   * closed one.
   */
  private async onHandshake(
    agent: NetworkAgent,
    proxy: EgressProxy,
    target: HostAndPort,
    tool: string[],
  ): Promise<void> {
    const words = [target.host, target.port, ...tool];
    const key = words.join(' ');
    const known = this.handshakes.get(key);
    const handshake = known ?? { began: performance.now(), abandoned: new AbortController() };
    clearTimeout(handshake.timer);
    if (handshake.isAnswered || this.closed.signal.aborted) return;
    const silenceMs = performance.now() - handshake.began + REPEAT_SLACK_MS;
    handshake.timer = setTimeout(() => handshake.abandoned.abort(), silenceMs).unref();
    if (known) return;

    this.handshakes.set(key, handshake);
    const accept = (): Promise<Socket> => {
      handshake.isAnswered = true;
      clearTimeout(handshake.timer);
      return agent.ask<Socket>('accept', ...words);
    };
    const { signal } = handshake.abandoned;
    const isJoined = await proxy.join(() => this.dialFirstAllowed(target, signal), accept, signal);
    clearTimeout(handshake.timer);
    if (!isJoined && !signal.aborted) await agent.ask('refuse', ...words).catch(() => undefined);
    // A SYN that was repeated meanwhile has been reported before the agent's answer.
    this.handshakes.delete(key);
  }

  /** Several names may resolve to this address. If all are refused, the error names the most recent. */
  private async dialFirstAllowed(target: HostAndPort, signal: AbortSignal): Promise<Socket> {
    let refusal: unknown;
    for (const destination of this.names.destinationsOf(target)) {
      try {
        return await this.dial(destination, signal);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        refusal ??= error;
      }
    }
    throw refusal;
  }

  /** A client that uses the proxy variables must still reach a server that the tool itself has started. */
  private readonly dialForProxy: Dial = (target, signal) =>
    this.dial(target, signal).catch(async (error: unknown) => {
      const address = isRefusal(error) && loopbackAddress(target.host);
      const isOurs = [this.proxyPort, ...this.forwards.map((each) => each.target.port)];
      if (!address || isOurs.includes(target.port) || !this.agent) throw error;
      const socket = await this.agent.ask<Socket>('connect', address, target.port).catch(() => {
        throw error;
      });
      socket.allowHalfOpen = true;
      socket.setNoDelay().on('error', () => socket.destroy());
      if (signal.aborted) socket.destroy();
      signal.addEventListener('abort', () => socket.destroy());
      return socket;
    });

  /** Nothing listens there, so the tool probably meant the server's machine. The dial is refused. */
  private explainLoopback(target: HostAndPort): void {
    if (this.explaining.has(target.port)) return;
    const explained = this.dial(target, AbortSignal.abort()).then(
      () => undefined,
      (error: Error) => {
        if (isRefusal(error)) this.failures.add(error.message);
        this.explaining.delete(target.port);
      },
    );
    this.explaining.set(target.port, explained);
  }

  private async flush(): Promise<void> {
    await this.agent?.ask('flush').catch(() => undefined);
    await Promise.all(this.explaining.values());
  }
}

function isRefusal(error: unknown): boolean {
  return error instanceof ProxyError && error.status === 403;
}
