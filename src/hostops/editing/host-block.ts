import { isIPv6 } from 'node:net';
import { z } from 'zod';
import { attempt } from '../../common/attempt';
import { ToolFailure } from '../../common/tool-error';
import { commandText, optionalText } from '../parameters';
import type { Directive } from '../ssh/config-line';

type Option = readonly [keyword: string, value: string];

const PLAIN_OPTIONS = `
  AddressFamily BatchMode BindAddress BindInterface CASignatureAlgorithms CheckHostIP Ciphers
  Compression ConnectionAttempts ConnectTimeout FingerprintHash HashKnownHosts HostKeyAlgorithms
  IdentitiesOnly KbdInteractiveAuthentication KexAlgorithms LogLevel MACs
  NumberOfPasswordPrompts PasswordAuthentication PreferredAuthentications
  PubkeyAcceptedAlgorithms PubkeyAuthentication RequestTTY ServerAliveCountMax
  ServerAliveInterval StrictHostKeyChecking TCPKeepAlive UpdateHostKeys VerifyHostKeyDNS`;

/** None of these runs or loads local code, writes or sends a local file, or forwards anything. */
const RULES = [
  {
    keywords: PLAIN_OPTIONS.trim().split(/\s+/),
    value: /^[\w@.,:+^*-]+$/,
    remedy: 'Give one word, or a list separated by commas.',
  },
  { keywords: ['IPQoS', 'RekeyLimit'], value: /^\w+( \w+)?$/, remedy: 'Give one or two words.' },
  { keywords: ['HostKeyAlias'], value: /^\w[\w.-]*$/, remedy: 'Use letters, digits and _.-' },
  {
    keywords: ['SetEnv'],
    value: /^\w+=[\w@.,:+/-]*( \w+=[\w@.,:+/-]*)*$/,
    remedy: 'Give NAME=value pairs of plain words, separated by spaces.',
  },
  {
    keywords: ['ForwardAgent', 'ForwardX11'],
    value: /^no$/,
    remedy: 'It can only be "no" here. To forward, write the host into the SSH config by hand.',
  },
];

const PARAMETERS = ['hostname', 'user', 'port', 'identity_file', 'proxy_jump'];
const EXTRAS = RULES.flatMap((rule) => rule.keywords.map((keyword) => ({ ...rule, keyword })));

/** The options as they are to be written: checked, and spelt as in the manual. */
function extraOptions(extra: Readonly<Record<string, string>>): Option[] {
  const options = new Map<string, string>();
  for (const [given, value] of Object.entries(extra)) {
    const rule = EXTRAS.find(({ keyword }) => keyword.toLowerCase() === given.toLowerCase());
    const { keyword, remedy, value: pattern } = rule ?? refuseKeyword(given);
    if (options.has(keyword)) throw new ToolFailure(`extra has ${keyword} twice. Give it once.`);
    if (!pattern.test(value)) refuse(`extra.${keyword}`, value, remedy);
    options.set(keyword, value);
  }
  return [...options];
}

function refuseKeyword(given: string): never {
  const parameter = PARAMETERS.find((name) => name.replace('_', '') === given.toLowerCase());
  const allowed = EXTRAS.map(({ keyword }) => keyword).sort();
  const remedy = parameter
    ? `Use the parameter ${parameter}.`
    : `A host that needs it must be written into the SSH config by hand. Allowed: ${allowed.join(', ')}.`;
  throw new ToolFailure(`extra cannot set ${JSON.stringify(given)}. ${remedy}`);
}

// ssh pastes these values, unquoted, into the shell command of any ProxyCommand or `Match exec`
// that applies (%n, %h, %r). So they may hold nothing that a shell or a program would act on.
const ALIAS = /^[\p{L}\p{N}_][\p{L}\p{N}_.:+-]{0,99}$/u;
const NAME = /^\w[\w.-]{0,252}$/;
const USER = /^[\p{L}\p{N}_](?:\\?[\p{L}\p{N}_.:@+-]){0,254}$/u;
const HOP = /^(?:ssh:\/\/)?(?:\w[\w.@+-]*@)?(?:\w[\w.+-]*|\[[\da-f:.]+\])(?::(\d+))?$/i;
const PATH = /^(?:[^\p{C}\u2028\u2029%]|%[%CdhiLlnpru]){1,900}$/u;

function refuse(name: string, value: string, remedy: string): never {
  throw new ToolFailure(`${name} cannot be ${JSON.stringify(value)}. ${remedy}`);
}

function isHostname(text: string): boolean {
  return NAME.test(text) || isIPv6(text);
}

export function checkProxyJump(jumps: string): string {
  const isHop = (hop: string): boolean => {
    const match = HOP.exec(hop);
    return match !== null && isPort(Number(match[1] ?? 22));
  };
  if (jumps.split(',').every(isHop)) return jumps;
  return refuse('proxy_jump', jumps, 'Give aliases or [user@]host[:port], separated by commas.');
}

/** A hostname that is no alias, with the port that it may name. */
export function parseTarget(target: string): { name: string; port?: number } {
  if (isHostname(target)) return { name: target };
  const [, bracketed, plain, digits] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(target) ?? [];
  const [name, port] = [bracketed ?? plain ?? '', Number(digits)];
  if (isHostname(name) && isPort(port)) return { name, port };
  return refuse('target', target, 'Give an alias, a hostname or hostname:port.');
}

function isPort(port: number): boolean {
  return port >= 1 && port <= 65535;
}

export const addHostInput = z.object({
  alias: commandText.describe('The name that other tools will use'),
  hostname: commandText.describe('DNS name or IP address'),
  user: optionalText,
  port: z.int().min(1).max(65535).default(22),
  identity_file: optionalText.describe('Path of the private key'),
  proxy_jump: optionalText.describe('Aliases or user@host:port, comma-separated'),
  extra: z
    .record(z.string(), z.string())
    .nullable()
    .default(null)
    .describe('More ssh_config options; none that runs commands or forwards'),
});

export type NewHost = z.output<typeof addHostInput>;

export interface HostBlock {
  readonly alias: string;
  /** In lower case, as `ssh -G` prints them. */
  readonly keywords: readonly string[];
  readonly text: string;
}

/** Throws `ToolFailure` for a value that ssh or a shell could interpret. */
export function hostBlock(host: NewHost): HostBlock {
  const { alias, hostname, user, identity_file: identity } = host;
  if (!ALIAS.test(alias)) {
    refuse(
      'alias',
      alias,
      'Use up to 100 letters, digits and _.:+-, starting with a letter or digit.',
    );
  }
  if (!isHostname(hostname)) {
    refuse('hostname', hostname, 'Give a DNS name or an IP address, with no user or port.');
  }
  if (user && !USER.test(user)) {
    refuse('user', user, 'Use letters, digits and _.:@+-\\, starting with a letter or digit.');
  }
  if (identity && (!PATH.test(identity) || identity.includes('${'))) {
    const remedy =
      'Give a path with no control character or ${variable}, and write a percent sign as %%.';
    refuse('identity_file', identity, remedy);
  }
  const candidates: Option[] = [
    // The zone of an IPv6 address would be read as a token.
    ['HostName', hostname.replace('%', '%%')],
    ['User', user && configWord(user)],
    ['Port', String(host.port)],
    ['IdentityFile', identity && configWord(identity)],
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

/** The inverse of `hostBlock`. Undefined for options, edited by hand, that it could not write again. */
export function definitionOf(alias: string, options: readonly Directive[]): NewHost | undefined {
  const values = new Map(options.map(({ keyword, values }) => [keyword, values.join(' ')]));
  if (values.size < options.length) return undefined;
  const { hostname, user, port, identityfile, proxyjump, ...others } = Object.fromEntries(values);
  return attempt(() => {
    const host = addHostInput.parse({
      alias,
      hostname: hostname?.replace('%%', '%'),
      user,
      port: Number(port),
      identity_file: identityfile,
      proxy_jump: proxyjump,
      extra: Object.fromEntries(extraOptions(others)),
    });
    hostBlock(host);
    return host;
  });
}

/** One argument that OpenSSH's config reader takes back as exactly this text. */
export function configWord(text: string): string {
  return /^[\w@%+:,./~-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, '\\$&')}"`;
}
