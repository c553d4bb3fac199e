import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { Injectable } from '@nestjs/common';
import * as ipaddr from 'ipaddr.js';
import {
  AddressRefusedError,
  canonicalHost,
  isPublicAddress,
  ownAddresses,
  pinnedLookup,
  resolveChecked,
} from '../../common/public-address';
import { definitions } from '../../config/definitions';
import type { HostAndPort } from '../../config/parsers';
import { Settings } from '../../config/settings';
import type { NetworkPolicy } from '../program';
import { isExact, matches, parseNetworkRule } from './network-rule';
import { formatTarget, ProxyError } from './proxy-request';

const ALLOW_SETTING = definitions.sandbox.egressAllow.name;
const POLICY_LIST = `the "network" list of this upload's policy`;

/** Rejects with `ProxyError`. The signal destroys the socket, even once it is connected. */
export type Dial = (target: HostAndPort, signal: AbortSignal) => Promise<Socket>;

/** Where private destinations are allowed, and the name of that list. */
interface PrivateList {
  readonly allow: readonly HostAndPort[];
  readonly name: string;
}

/** Opens connections on behalf of tools, to addresses that the policy permits. */
@Injectable()
export class EgressDialer {
  constructor(private readonly settings: Settings) {}

  /** A policy's list is all that its upload reaches: the server's own list does not add to it. */
  forPolicy(network: NetworkPolicy = 'public'): Dial {
    if (network === 'public') {
      const list = { allow: this.settings.sandbox.egressAllow, name: ALLOW_SETTING };
      return (target, signal) => this.dial(target, list, signal);
    }
    const rules = network === 'none' ? [] : network.map(parseNetworkRule);
    const why =
      network === 'none'
        ? `is out of reach, as this upload's policy has "network": "none"`
        : `is not in ${POLICY_LIST}; an admin can add it`;
    return async (target, signal) => {
      const matching = rules.filter((rule) => matches(rule, target));
      if (matching.length === 0) throw new ProxyError(403, `${formatTarget(target)} ${why}`);
      return this.dial(target, { allow: matching.filter(isExact), name: POLICY_LIST }, signal);
    };
  }

  private async dial(target: HostAndPort, list: PrivateList, signal: AbortSignal): Promise<Socket> {
    const { listen } = this.settings;
    const boxPorts = listen ? [listen.mcpPort, listen.adminPort] : [];
    const policy = { allow: list.allow, boxPorts, ownAddresses: ownAddresses() };
    const check = (address: string): AddressCheck => checkAddress(target, address, policy);
    try {
      const addresses = await resolveChecked(target.host, (each) => check(each) === 'allowed');
      signal.throwIfAborted();
      const socket = connect({
        ...target,
        lookup: pinnedLookup(addresses),
        autoSelectFamily: true,
        allowHalfOpen: true,
        noDelay: true,
        signal,
      });
      socket.on('error', () => socket.destroy());
      await once(socket, 'connect');
      return socket;
    } catch (error) {
      if (error instanceof AddressRefusedError) {
        const why = error.addresses.map(check).includes('box')
          ? `is a port of MCP Box itself, which tools never reach, even through ${list.name}`
          : `is not a public address; to let tools reach it, add it to ${list.name}`;
        throw new ProxyError(403, `${formatTarget(target)} ${why}`);
      }
      const { code, message } = error as NodeJS.ErrnoException;
      throw new ProxyError(502, `Could not reach ${formatTarget(target)}: ${code ?? message}`);
    }
  }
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
    ['loopback', 'unspecified'].includes(ipaddr.parse(resolved).range());
  if (isThisMachine && policy.boxPorts.includes(target.port)) return 'box';

  const names = [canonicalHost(target.host), resolved];
  const isListed = policy.allow.some(
    ({ host, port }) => port === target.port && names.includes(canonicalHost(host)),
  );
  // Even a public address of our own would lead behind the machine's outer firewall.
  return isListed || (!isThisMachine && isPublicAddress(resolved)) ? 'allowed' : 'private';
}
