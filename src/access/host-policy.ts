import { isIP } from 'node:net';
import { withoutBrackets } from '../common/brackets';
import type { Settings } from '../config/settings';
import { isLoopback } from './trust';

const HOST_HEADER = /^([\w.-]+|\[[\da-f:.]+\])(?::\d+)?$/;

function matches(pattern: string, name: string): boolean {
  return pattern.startsWith('*.') ? name.endsWith(pattern.slice(1)) : pattern === name;
}

/** Keeps web pages out: `Host` stops DNS rebinding, and `Origin` stops cross-site posts. */
export class HostPolicy {
  private readonly named: readonly string[];
  private readonly boundTo: string;

  constructor({ access, listen }: Pick<Settings, 'access' | 'listen'>) {
    const published = access.publicUrl ? [new URL(access.publicUrl).hostname] : [];
    this.named = [...access.allowedHosts, ...published];
    this.boundTo = listen?.host.toLowerCase() ?? 'localhost';
  }

  /** Why a request with these headers is refused; undefined where it is not. */
  refusal(host = '', origin?: string): string | undefined {
    const remedy = 'To allow it, add its name to MCP_BOX_ALLOWED_HOSTS.';
    if (!this.allowsHost(host.toLowerCase())) {
      return `The Host ${JSON.stringify(host)} is not a name of this server. ${remedy}`;
    }
    if (origin !== undefined && !this.allowsOrigin(origin, host.toLowerCase())) {
      return `The Origin ${JSON.stringify(origin)} is not allowed by this server. ${remedy}`;
    }
    return undefined;
  }

  private allowsHost(host: string): boolean {
    const name = HOST_HEADER.exec(host)?.[1];
    if (name === undefined) return false;
    if (name === 'localhost' || name === '127.0.0.1' || name === this.boundTo) return true;
    if (this.named.includes('*') || this.isNamed(name)) return true;
    // DNS rebinding needs a name, so any IP address that can reach this server is safe.
    const isAddress = isIP(withoutBrackets(name)) !== 0;
    return isAddress && (isLoopback(name) || !isLoopback(this.boundTo));
  }

  // Another port of localhost is another application, so it is refused too.
  private allowsOrigin(origin: string, host: string): boolean {
    if (!URL.canParse(origin)) return false;
    const url = new URL(origin);
    return url.host === host || this.isNamed(url.hostname);
  }

  private isNamed(name: string): boolean {
    return this.named.some((pattern) => matches(pattern, name));
  }
}
