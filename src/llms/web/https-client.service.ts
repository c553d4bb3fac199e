import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { request, type RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { Injectable } from '@nestjs/common';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { getProxyForUrl } from 'proxy-from-env';
import {
  canonicalHost,
  isPublicAddress,
  ownAddresses,
  pinnedLookup,
  resolveChecked,
} from '../../common/public-address';
import { ToolFailure } from '../../common/tool-error';
import { VERSION } from '../../common/version';
import { Settings } from '../../config/settings';

const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HEADERS = {
  Accept: 'text/markdown, text/plain;q=0.9, text/html;q=0.5, */*;q=0.1',
  'Accept-Encoding': 'gzip, br',
  'User-Agent': `mcp-box/${VERSION}`,
};

/** The site may be back later, so an older copy is better than nothing. */
export class SiteDownError extends ToolFailure {}

export interface Reply {
  /** After redirects. */
  readonly url: string;
  readonly status: number;
  readonly response: IncomingMessage;
}

/**
 * All web requests go through here. It checks every URL, and connects to the address that it
 * checked.
 */
@Injectable()
export class HttpsClient {
  constructor(private readonly settings: Settings) {}

  check(url: string, base?: string): URL {
    return checkUrl(url, this.settings.llms.allowHosts, base);
  }

  /** The time limit covers `use` too, and the connection ends when that returns. */
  async fetch<T>(
    url: string,
    method: 'GET' | 'HEAD',
    headers: OutgoingHttpHeaders,
    use: (reply: Reply) => T | Promise<T>,
  ): Promise<T> {
    const { timeoutSeconds } = this.settings.llms;
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), timeoutSeconds * 1000);
    const options = { method, signal: abort.signal, headers: { ...HEADERS, ...headers } };
    // Neither a name look-up nor a proxy's handshake heeds the signal.
    const expired = new Promise<never>((_, reject) => {
      abort.signal.addEventListener('abort', () => reject(new Error('timed out')));
    });
    try {
      return await Promise.race([this.follow(this.check(url), options).then(use), expired]);
    } catch (error) {
      if (error instanceof ToolFailure) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      const reason = abort.signal.aborted
        ? `it took longer than HOSTOPS_MCP_LLMS_TIMEOUT=${timeoutSeconds}`
        : message || code;
      throw new SiteDownError(`Cannot fetch ${url}: ${reason}.`);
    } finally {
      clearTimeout(timer);
      abort.abort();
    }
  }

  private async follow(first: URL, options: RequestOptions): Promise<Reply> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const route = await this.routeTo(url);
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        request(url, { ...options, ...route }, resolve)
          .on('error', reject)
          .end();
      });
      response.on('error', () => undefined);
      const { statusCode: status = 0, headers } = response;
      if (!REDIRECTS.has(status) || !headers.location) return { url: url.href, status, response };
      response.destroy();
      url = this.check(headers.location, url.href);
    }
    throw new ToolFailure(`${first.href} redirects more than ${MAX_REDIRECTS} times.`);
  }

  private async routeTo(url: URL): Promise<RequestOptions> {
    const proxy = getProxyForUrl(url.href);
    const addresses = await resolveChecked(url.hostname, () => true).catch((error: unknown) => {
      // Behind a proxy, this machine may have no DNS for the outside.
      if (proxy) return [];
      throw error;
    });
    const own = ownAddresses();
    const isOutside = ({ address }: { address: string }): boolean =>
      isPublicAddress(address) && !own.includes(canonicalHost(address));
    if (!addresses.every(isOutside) && !mayBePrivate(url, this.settings.llms.allowHosts)) {
      throw refusePrivate(url);
    }
    return proxy
      ? { agent: new HttpsProxyAgent(proxy) }
      : { agent: false, lookup: pinnedLookup(addresses) };
  }
}

const PRIVATE_NAME = /^[^.]*$|\.(localhost|local|internal|home\.arpa)$/;

function refusePrivate(url: URL): ToolFailure {
  return new ToolFailure(
    `${url.hostname} is not a public host. To allow it, add it to HOSTOPS_MCP_LLMS_ALLOW_HOSTS.`,
  );
}

function mayBePrivate(url: URL, allowHosts: readonly string[]): boolean {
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
