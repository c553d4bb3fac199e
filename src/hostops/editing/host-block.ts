import { extraOptions, type Option } from './extra-options';
import {
  checkAlias,
  checkHostname,
  checkIdentityFile,
  checkProxyJump,
  checkUser,
} from './host-values';

export interface NewHost {
  readonly alias: string;
  readonly hostname: string;
  readonly user: string;
  readonly port: number;
  readonly identity_file: string;
  readonly proxy_jump: string;
  readonly extra: Readonly<Record<string, string>> | null;
}

export interface HostBlock {
  readonly alias: string;
  /** In lower case, as `ssh -G` prints them. */
  readonly keywords: readonly string[];
  readonly text: string;
}

/** Throws `ToolFailure` for a value that could mean more than itself. */
export function hostBlock(host: NewHost): HostBlock {
  const alias = checkAlias(host.alias);
  const candidates: Option[] = [
    // The zone of an IPv6 address would be read as a token.
    ['HostName', checkHostname(host.hostname).replace('%', '%%')],
    ['User', host.user && configWord(checkUser(host.user))],
    ['Port', String(host.port)],
    ['IdentityFile', host.identity_file && configWord(checkIdentityFile(host.identity_file))],
    ['ProxyJump', host.proxy_jump && checkProxyJump(host.proxy_jump)],
    ...extraOptions(host.extra ?? {}),
  ];
  const options = candidates.filter(([, value]) => value !== '');
  return {
    alias,
    keywords: options.map(([keyword]) => keyword.toLowerCase()),
    text: `Host ${alias}\n${options.map(([keyword, value]) => `    ${keyword} ${value}\n`).join('')}`,
  };
}

/** One argument that OpenSSH's config reader takes back as exactly this text. */
export function configWord(text: string): string {
  return /^[\w@%+:,./~-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, '\\$&')}"`;
}
