import * as ipaddr from 'ipaddr.js';
import { canonicalHost, isPublicAddress } from '../../common/public-address';
import type { HostAndPort } from '../../config/parsers';

export interface EgressPolicy {
  readonly allow: readonly HostAndPort[];
  readonly boxPorts: readonly number[];
  /** The addresses of this machine's interfaces, in canonical form. */
  readonly ownAddresses: readonly string[];
}

export type AddressCheck = 'allowed' | 'private' | 'box';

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
