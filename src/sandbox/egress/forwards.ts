import { isIP } from 'node:net';
import type { HostAndPort } from '../../config/parsers';
import type { NetworkPolicy } from '../policy';
import { isExact, parseNetworkRule } from './network-rule';

/** An address in the sandbox's own network that is forwarded to a listed host and port. */
export interface Forward {
  readonly address: string;
  readonly target: HostAndPort;
}

const USUAL_PROXY_PORT = 3128;

/** An address stands for itself. A name gets a loopback address, by way of /etc/hosts. */
export function planForwards(network: NetworkPolicy = 'public'): Forward[] {
  const targets = typeof network === 'string' ? [] : network.map(parseNetworkRule).filter(isExact);
  const hosts = targets.map(({ host }) => host);
  const addressOf = (host: string): string => {
    if (isIP(host)) return host;
    if (host === 'localhost') return '127.0.0.1';
    const index = hosts.indexOf(host);
    return `127.77.${Math.floor(index / 250)}.${(index % 250) + 1}`;
  };
  const forwards = targets.map((target) => ({ address: addressOf(target.host), target }));
  return [...new Map(forwards.map((one) => [`${one.address} ${one.target.port}`, one])).values()];
}

export function hostsLines(forwards: readonly Forward[]): string {
  const named = forwards.filter(({ target }) => !isIP(target.host) && target.host !== 'localhost');
  return [...new Set(named.map(({ address, target }) => `${address} ${target.host}\n`))].join('');
}

export function proxyPortBeside(forwards: readonly Forward[]): number {
  let port = USUAL_PROXY_PORT;
  while (forwards.some(({ target }) => target.port === port)) port++;
  return port;
}
