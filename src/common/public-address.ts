import type { LookupAddress } from 'node:dns';
import { lookup } from 'node:dns/promises';
import { isIP, type LookupFunction } from 'node:net';
import { networkInterfaces } from 'node:os';
import * as ipaddr from 'ipaddr.js';
import { withoutBrackets } from './brackets';

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3');
const NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96');
/** In public space, but Azure serves each machine's own configuration from it. */
const AZURE_WIRE_SERVER = '168.63.129.16';

/** Whether an IP address belongs to the public internet. Anything that is no address does not. */
export function isPublicAddress(text: string): boolean {
  if (!isIP(text) || !ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  if (address instanceof ipaddr.IPv4) {
    return address.range() === 'unicast' && address.toString() !== AZURE_WIRE_SERVER;
  }
  const embedded = embeddedIpv4(address);
  if (embedded) return isPublicAddress(embedded.join('.'));
  return address.match(GLOBAL_UNICAST) && address.range() === 'unicast';
}

/** The IPv4 address that a NAT64 or 6to4 gateway would deliver to. */
function embeddedIpv4(address: ipaddr.IPv6): number[] | undefined {
  if (address.match(NAT64)) return address.toByteArray().slice(12);
  return address.range() === '6to4' ? address.toByteArray().slice(2, 6) : undefined;
}

/** One spelling for each host: no brackets, zone or final dot, and mapped IPv6 as IPv4. */
export function canonicalHost(host: string): string {
  const bare = withoutBrackets(host).replace(/%.*|\.$/, '');
  return ipaddr.isValid(bare) ? ipaddr.process(bare).toString() : bare.toLowerCase();
}

/** The addresses of this machine's interfaces, in canonical form. */
export function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((entries = []) =>
    entries.map(({ address }) => canonicalHost(address)),
  );
}

export class AddressRefusedError extends Error {
  constructor(
    readonly host: string,
    readonly addresses: readonly string[],
  ) {
    super(`${host} is not a public address`);
  }
}

/**
 * Resolves a host and keeps the addresses that are permitted, or throws `AddressRefusedError`.
 * Connect with `pinnedLookup`: a second resolution could give another answer.
 */
export async function resolveChecked(
  host: string,
  permits: (address: string) => boolean = isPublicAddress,
): Promise<LookupAddress[]> {
  const found = await lookup(withoutBrackets(host), { all: true });
  const permitted = found.filter(({ address }) => permits(address));
  if (permitted.length > 0) return permitted;
  throw new AddressRefusedError(
    host,
    found.map(({ address }) => address),
  );
}

/** A `lookup` option for `net.connect` that answers with addresses already checked. */
export function pinnedLookup(addresses: LookupAddress[]): LookupFunction {
  return (host, options, callback) => {
    const [first] = addresses;
    // As with a real look-up, the caller gets to attach its listeners first.
    setImmediate(() => {
      if (!first) callback(new AddressRefusedError(host, []), []);
      else if (options.all) callback(null, addresses);
      else callback(null, first.address, first.family);
    });
  };
}
