import { isIP } from 'node:net';
import { canonicalHost, isPublicAddress } from '../../common/public-address';
import { ToolFailure } from '../../common/tool-error';

const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|internal|home\.arpa)$/;

export function refusePrivate(url: URL): ToolFailure {
  return new ToolFailure(
    `${url.hostname} is not a public host. To allow it, add it to HOSTOPS_MCP_LLMS_ALLOW_HOSTS.`,
  );
}

export function mayBePrivate(url: URL, allowHosts: readonly string[]): boolean {
  return allowHosts.map(canonicalHost).includes(canonicalHost(url.hostname));
}

/** All that can be checked without the network. The result has no fragment. */
export function checkUrl(text: string, allowHosts: readonly string[], base?: string): URL {
  if (!URL.canParse(text, base)) {
    throw new ToolFailure(`${JSON.stringify(text)} is not a URL. It must start with https://.`);
  }
  const url = new URL(text, base);
  url.hash = '';
  if (url.username || url.password) {
    throw new ToolFailure(`The URL for ${url.hostname} holds credentials, which are not sent.`);
  }
  if (url.protocol !== 'https:')
    throw new ToolFailure(`${url.href} is refused: only https is fetched.`);
  const host = canonicalHost(url.hostname);
  const isPublic = isIP(host) ? isPublicAddress(host) : !PRIVATE_NAME.test(host);
  if (!isPublic && !mayBePrivate(url, allowHosts)) throw refusePrivate(url);
  return url;
}
