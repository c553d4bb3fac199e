import { withoutBrackets } from '../../common/brackets';
import type { HostAndPort } from '../../config/parsers';

/** Why the proxy did not connect. The message goes to the tool's author. */
export class ProxyError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const MAX_HOST_LENGTH = 254;

/** The target of `CONNECT host:port`. */
export function tunnelTarget(authority: string): HostAndPort {
  const [, host, port] = /^([^/?#@\\]+):(\d{1,5})$/.exec(authority) ?? [];
  const url = host && parseUrl(`http://${host}:${port}`);
  if (!url) throw new ProxyError(400, `Expected CONNECT host:port, but found ${authority}`);
  return targetOf(url);
}

/** The target of `GET http://host/path`. The path stays as the tool wrote it. */
export function forwardTarget(text: string): { target: HostAndPort; host: string; path: string } {
  const [, origin, rest = ''] = /^(http:\/\/[^/?#\\]+)([/?].*)?$/i.exec(text) ?? [];
  const url = origin && parseUrl(origin);
  if (!url) throw new ProxyError(400, 'Expected an absolute http:// URL, or CONNECT for https');
  return { target: targetOf(url), host: url.host, path: rest.startsWith('/') ? rest : `/${rest}` };
}

function parseUrl(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url && url.port !== '0' && url.hostname.length <= MAX_HOST_LENGTH ? url : undefined;
}

function targetOf(url: URL): HostAndPort {
  return { host: withoutBrackets(url.hostname), port: Number(url.port || 80) };
}

export function formatTarget({ host, port }: HostAndPort): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

// Transfer-Encoding stays, since Node frames the body that it passes on by that header.
const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect)$/i;

/** Raw headers, as alternating names and values, without those meant for one connection. */
export function endToEndHeaders(raw: readonly string[]): string[] {
  return raw.filter((_, index) => !HOP_BY_HOP.test(raw[index - (index % 2)] ?? ''));
}

/**
 * A complete response. For a refused CONNECT, clients show only the status line, so the reason goes
 * there.
 */
export function errorResponse(error: unknown): string {
  const status = error instanceof ProxyError ? error.status : 502;
  const text = error instanceof Error ? error.message : String(error);
  const reason = text.replace(/[^\x20-\x7e]/g, '?').slice(0, 1000);
  const headers = `Content-Type: text/plain\r\nContent-Length: ${reason.length}\r\nConnection: close`;
  return `HTTP/1.1 ${status} ${reason}\r\n${headers}\r\n\r\n${reason}`;
}
