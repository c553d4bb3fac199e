import type { IncomingHttpHeaders } from 'node:http';
import ipaddr from 'ipaddr.js';
import { withoutBrackets } from '../common/brackets';
import type { Settings } from '../config/settings';

const FORWARDING_HEADER =
  /^(forwarded|via|x-forwarded-.*|x-real-ip|(cf-connecting|true-client)-ip)$/;

export function isLoopback(host: string): boolean {
  const address = withoutBrackets(host);
  if (address === 'localhost') return true;
  return ipaddr.isValid(address) && ipaddr.process(address).range() === 'loopback';
}

/** Why every request needs a key, or undefined if some do not. */
export function whyKeyIsAlwaysNeeded({ access, oauth, listen }: Settings): string | undefined {
  if (access.mode === 'open') return undefined;
  if (access.mode === 'required') return 'MCP_BOX_AUTH is "required"';
  if (access.publicUrl) return 'MCP_BOX_PUBLIC_URL is set';
  if (oauth.issuer) return 'MCP_BOX_OAUTH_ISSUER is set';
  if (listen && !isLoopback(listen.host)) return 'this server is not bound to loopback';
  return undefined;
}

/** A proxy on this machine makes a remote caller look local, so look for its forwarding headers. */
export function forwardingHeader(headers: IncomingHttpHeaders): string | undefined {
  return Object.keys(headers).find((name) => FORWARDING_HEADER.test(name));
}
