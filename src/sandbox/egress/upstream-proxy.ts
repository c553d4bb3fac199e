import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import * as ipaddr from 'ipaddr.js';
import { withoutBrackets } from '../../common/brackets';
import { canonicalHost } from '../../common/public-address';
import type { HostAndPort } from '../../config/parsers';
import { formatTarget } from './proxy-request';

/** A company's HTTP proxy, through which the server makes tools' connections. */
export class UpstreamProxy {
  private readonly url: URL;
  readonly headers: string[] = [];

  constructor(
    url: string,
    private readonly noProxy = '',
  ) {
    const { username, password } = (this.url = new URL(url));
    if (!username && !password) return;
    const credentials = Buffer.from(decodeURIComponent(`${username}:${password}`));
    this.headers.push('Proxy-Authorization', `Basic ${credentials.toString('base64')}`);
  }

  serves(target: HostAndPort): boolean {
    return !this.noProxy.split(/[\s,]+/).some((entry) => exempts(entry, target));
  }

  /** Proxies often allow tunnels only to port 443, so plain HTTP goes without one. */
  async connect(
    target: HostAndPort & { isPlainHttp?: boolean },
    signal: AbortSignal,
  ): Promise<Socket> {
    const socket = await this.open(signal);
    if (target.isPlainHttp) return Object.assign(socket, { proxyHeaders: this.headers });

    const path = formatTarget(target);
    const headers = ['Host', path, ...this.headers];
    const tunnel = request({ method: 'CONNECT', path, headers, createConnection: () => socket });
    const answered = once(tunnel.end(), 'connect') as Promise<[IncomingMessage, Socket, Buffer]>;
    const [{ statusCode = 0, statusMessage }, , head] = await answered;
    if (statusCode >= 200 && statusCode < 300) {
      socket.unshift(head);
      return socket;
    }
    socket.destroy();
    throw new Error(`the proxy answered ${statusCode} ${statusMessage}`);
  }

  private async open(signal: AbortSignal): Promise<Socket> {
    const isSecure = this.url.protocol === 'https:';
    const host = withoutBrackets(this.url.hostname);
    const port = Number(this.url.port || (isSecure ? 443 : 80));
    const options = { host, port, allowHalfOpen: true, signal };
    const socket = isSecure
      ? connectTls({ ...options, servername: isIP(host) ? undefined : host })
      : connect(options);
    socket.setNoDelay().on('error', () => socket.destroy());
    await once(socket, isSecure ? 'secureConnect' : 'connect');
    return socket;
  }
}

/** One entry of `NO_PROXY`: `*`, a CIDR range, or an address or a domain with an optional port. */
export function exempts(entry: string, target: HostAndPort): boolean {
  const host = canonicalHost(target.host);
  if (entry === '*') return true;
  if (ipaddr.isValidCIDR(entry)) {
    const [range, address] = [ipaddr.parseCIDR(entry), isIP(host) ? ipaddr.parse(host) : undefined];
    return address?.kind() === range[0].kind() && address.match(range);
  }
  const [, written = entry, port] = isIP(entry) ? [] : (/^(.+):(\d+)$/.exec(entry) ?? []);
  const domain = canonicalHost(written.replace(/^\*?\./, ''));
  const isCovered = host === domain || (!isIP(host) && host.endsWith(`.${domain}`));
  return isCovered && (port === undefined || Number(port) === target.port);
}
