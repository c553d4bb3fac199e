import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import * as ipaddr from 'ipaddr.js';
import {
  canonicalHost,
  isPublicAddress,
  ownAddresses,
  pinnedLookup,
} from '../../common/public-address';
import { definitions } from '../../config/definitions';
import type { HostAndPort } from '../../config/parsers';
import { Settings } from '../../config/settings';
import type { NetworkPolicy } from '../program';
import { isExact, isLoopback, matches, matchesHost, parseNetworkRule } from './network-rule';
import { formatTarget, ProxyError } from './proxy-request';
import { UpstreamProxy } from './upstream-proxy';

const ALLOW_SETTING = definitions.sandbox.egressAllow.name;
const POLICY_LIST = `the "network" list of this upload's policy`;
const LOCAL_NAME = /(^|\.)localhost\.*$/;
const LOOPBACK = { address: '127.0.0.1', family: 4 };

/** A refusal that no policy or setting can override. */
export class OwnPortError extends ProxyError {}

export interface Destination extends HostAndPort {
  /** What the host resolved to when the tool looked it up. */
  readonly address?: string;
  /** One HTTP request will follow, which a company's proxy takes without a tunnel. */
  readonly isPlainHttp?: boolean;
}

/** With `proxyHeaders` it leads to a proxy, which wants those headers and an absolute URL. */
export type Upstream = Socket & { proxyHeaders?: readonly string[] };

/** Rejects with `ProxyError`. The signal destroys the socket, even once it is connected. */
export type Dial = (target: Destination, signal: AbortSignal) => Promise<Upstream>;

/** What the sandbox's DNS server may reveal to a tool. */
export interface NamePolicy {
  mayLookUp(name: string): boolean;
  /** Whether the address is one that the tool could connect to, on some port. */
  mayShow(name: string, address: string): boolean;
  /** A company's proxy may know names that this machine does not. */
  readonly hasProxy: boolean;
}

/** Where private destinations are allowed, and the name of that list. */
interface PrivateList {
  readonly allow: readonly HostAndPort[];
  readonly name: string;
}

/** Opens connections on behalf of tools, to addresses that the policy permits. */
@Injectable()
export class EgressDialer {
  private readonly proxy?: UpstreamProxy;

  constructor(private readonly settings: Settings) {
    const { egressProxy } = settings.sandbox;
    const { NO_PROXY, no_proxy } = process.env;
    if (egressProxy) this.proxy = new UpstreamProxy(egressProxy, no_proxy || NO_PROXY);
  }

  forPolicy(network: NetworkPolicy = 'public'): Dial {
    if (network === 'public') {
      const list = { allow: this.listed(network), name: ALLOW_SETTING };
      return (target, signal) => this.dial(target, list, signal);
    }
    const rules = network === 'none' ? [] : network.map(parseNetworkRule);
    const why =
      network === 'none'
        ? `cannot be reached, because this upload's policy has "network": "none"`
        : `is not in ${POLICY_LIST}; an admin can add it`;
    return async (target, signal) => {
      const matching = rules.filter((rule) => matches(rule, target));
      if (matching.length === 0) throw new ProxyError(403, `${formatTarget(target)} ${why}`);
      return this.dial(target, { allow: matching.filter(isExact), name: POLICY_LIST }, signal);
    };
  }

  /** The `proxyHeaders` that a plain HTTP connection would have, for a client that must know ahead. */
  proxyHeadersFor(target: HostAndPort): readonly string[] | undefined {
    return this.proxy?.serves(target) ? this.proxy.headers : undefined;
  }

  namesFor(network: NetworkPolicy = 'public'): NamePolicy {
    const rules = typeof network === 'string' ? [] : network.map(parseNetworkRule);
    const listed = this.listed(network).map(({ host }) => canonicalHost(host));
    return {
      mayLookUp: (name) => network === 'public' || rules.some((rule) => matchesHost(rule, name)),
      mayShow: (name, address) =>
        isPublicAddress(address) ||
        (['private', 'uniqueLocal', 'carrierGradeNat'].includes(ipaddr.process(address).range()) &&
          [name, canonicalHost(address)].some((host) => listed.includes(host))),
      hasProxy: this.proxy !== undefined,
    };
  }

  /**
   * The private destinations that are allowed. If a policy has a list, the server's own list does
   * not extend it.
   */
  listed(network: NetworkPolicy = 'public'): readonly HostAndPort[] {
    if (network === 'public') return this.settings.sandbox.egressAllow;
    return network === 'none' ? [] : network.map(parseNetworkRule).filter(isExact);
  }

  private async dial(target: Destination, list: PrivateList, signal: AbortSignal): Promise<Socket> {
    const proxy = this.proxy?.serves(target) ? this.proxy : undefined;
    try {
      const found = await addressesOf(target, proxy !== undefined).catch((error: unknown) => {
        // Behind a proxy, this machine may have no DNS for the outside.
        if (!proxy) throw error;
        // A proxy on this machine would take such a name to the Box's own ports.
        return LOCAL_NAME.test(canonicalHost(target.host)) ? [LOOPBACK] : [];
      });
      const allowed = this.check(target, found, list, proxy !== undefined);
      signal.throwIfAborted();
      return await (proxy ? proxy.connect(target, signal) : connectTo(target, allowed, signal));
    } catch (error) {
      if (error instanceof ProxyError) throw error;
      const { code, message } = error as NodeJS.ErrnoException;
      const through = proxy ? ` through ${definitions.sandbox.egressProxy.name}` : '';
      const reason = code ?? message;
      throw new ProxyError(502, `Could not reach ${formatTarget(target)}${through}: ${reason}`);
    }
  }

  /** Returns the allowed addresses. A proxy picks the address itself, so with a proxy all must be allowed. */
  private check(
    target: HostAndPort,
    found: LookupAddress[],
    list: PrivateList,
    needsAll: boolean,
  ): LookupAddress[] {
    const { listen } = this.settings;
    const boxPorts = listen ? [listen.mcpPort, listen.adminPort] : [];
    const policy = { allow: list.allow, boxPorts, ownAddresses: ownAddresses() };
    const checks = found.map(({ address }) => checkAddress(target, address, policy));
    const allowed = found.filter((_, index) => checks[index] === 'allowed');
    if (needsAll ? allowed.length === found.length : allowed.length > 0) return allowed;
    const why = checks.includes('box')
      ? `is a port of MCP Box itself, which tools never reach, even through ${list.name}`
      : `is not a public address; to let tools reach it, add it to ${list.name}`;
    const Refusal = checks.includes('box') ? OwnPortError : ProxyError;
    throw new Refusal(403, `${formatTarget(target)} ${why}`);
  }
}

/** A proxy is given the name, so the address that the tool chose means nothing there. */
function addressesOf({ host, address }: Destination, isProxied: boolean): Promise<LookupAddress[]> {
  if (address && !isProxied) return Promise.resolve([{ address, family: isIP(address) }]);
  return lookup(host, { all: true });
}

async function connectTo(
  { host, port }: HostAndPort,
  addresses: LookupAddress[],
  signal: AbortSignal,
): Promise<Socket> {
  const socket = connect({
    host,
    port,
    lookup: pinnedLookup(addresses),
    autoSelectFamily: true,
    allowHalfOpen: true,
    noDelay: true,
    signal,
  });
  socket.on('error', () => socket.destroy());
  await once(socket, 'connect');
  return socket;
}

interface EgressPolicy {
  readonly allow: readonly HostAndPort[];
  readonly boxPorts: readonly number[];
  /** The addresses of this machine's interfaces, in canonical form. */
  readonly ownAddresses: readonly string[];
}

type AddressCheck = 'allowed' | 'private' | 'box';

/** Whether a tool that asked for `target` may be connected to `address`, which it resolved to. */
export function checkAddress(
  target: HostAndPort,
  address: string,
  policy: EgressPolicy,
): AddressCheck {
  const resolved = canonicalHost(address);
  const isThisMachine =
    policy.ownAddresses.includes(resolved) ||
    isLoopback(resolved) ||
    ipaddr.parse(resolved).range() === 'unspecified';
  if (isThisMachine && policy.boxPorts.includes(target.port)) return 'box';

  const names = [canonicalHost(target.host), resolved];
  const isListed = policy.allow.some(
    ({ host, port }) => port === target.port && names.includes(canonicalHost(host)),
  );
  // Even this machine's public address is refused, since connecting from here bypasses the external firewall.
  return isListed || (!isThisMachine && isPublicAddress(resolved)) ? 'allowed' : 'private';
}
