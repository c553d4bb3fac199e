import { isIP, isIPv4, isIPv6 } from 'node:net';
import { domainToASCII } from 'node:url';
import * as ipaddr from 'ipaddr.js';
import { canonicalHost, isPublicAddress } from '../../common/public-address';
import type { HostAndPort } from '../../config/parsers';

/** One entry of a policy's `network` list. */
export interface NetworkRule {
  /** A canonical name or address, `*.` before a name, or `*`. */
  readonly host: string;
  readonly port?: number;
}

const NAME = /^(?=.{1,253}$)(?:\w[\w-]{0,62}\.)*\w[\w-]{0,62}$/;
const EXPECTED =
  'expected a host with an optional port, such as api.example.com, *.example.com, db.lan:5432, ' +
  '10.0.0.5:5432 or [fd00::5]:5432';

/** Throws an error that says what was expected. */
export function parseNetworkRule(text: string): NetworkRule {
  const entry = isIPv6(text.trim()) ? `[${text.trim()}]` : text.trim();
  const [, written = '', digits] = /^(\[[^%]+\]|[^\s:/\\@?#%]+)(?::(\d+))?$/.exec(entry) ?? [];
  const host = parseHost(written);
  if (host === undefined) throw new Error(`${EXPECTED}, but found ${JSON.stringify(text)}`);
  if (digits === undefined) {
    if (host !== 'localhost' && (!isIP(host) || isPublicAddress(host))) return { host };
    throw new Error(`expected a port after the private host ${written}, such as ${written}:5432`);
  }
  const port = Number(digits);
  if (port >= 1 && port <= 65535) return { host, port };
  throw new Error(`expected a port from 1 to 65535, but found ${JSON.stringify(text)}`);
}

function parseHost(written: string): string | undefined {
  if (written === '*' || isIPv4(written)) return written;
  if (written.startsWith('[')) {
    return written.endsWith(']') && isIPv6(written.slice(1, -1))
      ? canonicalHost(written)
      : undefined;
  }
  const wildcard = written.startsWith('*.') ? '*.' : '';
  const name = domainToASCII(written.slice(wildcard.length)).replace(/\.$/, '');
  // A short or octal form, such as 10.5, would resolve to an address that the admin does not expect.
  return NAME.test(name) && !isIP(name) ? wildcard + name : undefined;
}

/** Whether the rule names one host and port. Only such a rule may lead to a private address. */
export function isExact(rule: NetworkRule): rule is HostAndPort {
  return rule.port !== undefined && !rule.host.startsWith('*');
}

/** Matches the name that the tool asked for, so a name outside the list is never looked up. */
export function matches(rule: NetworkRule, target: HostAndPort): boolean {
  return (rule.port === undefined || rule.port === target.port) && matchesHost(rule, target.host);
}

export function matchesHost(rule: NetworkRule, written: string): boolean {
  const host = canonicalHost(written);
  return rule.host.startsWith('*') ? host.endsWith(rule.host.slice(1)) : host === rule.host;
}

export function isLoopback(address: string): boolean {
  return isIP(address) !== 0 && ipaddr.process(address).range() === 'loopback';
}

/** Where a tool finds that host in its own network, if the host is on loopback. */
export function loopbackAddress(written: string): string | undefined {
  const host = canonicalHost(written);
  if (host === 'localhost') return '127.0.0.1';
  return isLoopback(host) ? host : undefined;
}

/** A port on the sandbox's loopback that is forwarded to the same port on the server's. */
export interface Forward {
  readonly address: string;
  readonly target: HostAndPort;
}

const USUAL_PROXY_PORT = 3128;

export function planForwards(listed: readonly HostAndPort[]): Forward[] {
  const forwards = listed.flatMap((target) => {
    const address = loopbackAddress(target.host);
    return address ? [{ address, target }] : [];
  });
  return [...new Map(forwards.map((one) => [`${one.address} ${one.target.port}`, one])).values()];
}

export function proxyPortBeside(forwards: readonly Forward[]): number {
  let port = USUAL_PROXY_PORT;
  while (forwards.some(({ target }) => target.port === port)) port++;
  return port;
}
