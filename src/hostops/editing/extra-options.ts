import { ToolFailure } from '../../common/tool-error';
import { refuse } from './host-values';

export type Option = readonly [keyword: string, value: string];

interface Rule {
  readonly keywords: readonly string[];
  readonly value: RegExp;
  readonly remedy: string;
}

/** None of these runs or loads local code, writes or sends a local file, or forwards anything. */
const RULES: readonly Rule[] = [
  {
    keywords: [
      'AddressFamily',
      'BatchMode',
      'BindAddress',
      'BindInterface',
      'CASignatureAlgorithms',
      'CheckHostIP',
      'Ciphers',
      'Compression',
      'ConnectionAttempts',
      'ConnectTimeout',
      'FingerprintHash',
      'HashKnownHosts',
      'HostKeyAlgorithms',
      'IdentitiesOnly',
      'KbdInteractiveAuthentication',
      'KexAlgorithms',
      'LogLevel',
      'MACs',
      'NumberOfPasswordPrompts',
      'PasswordAuthentication',
      'PreferredAuthentications',
      'PubkeyAcceptedAlgorithms',
      'PubkeyAuthentication',
      'RequestTTY',
      'ServerAliveCountMax',
      'ServerAliveInterval',
      'StrictHostKeyChecking',
      'TCPKeepAlive',
      'UpdateHostKeys',
      'VerifyHostKeyDNS',
    ],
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

const PARAMETERS = new Map([
  ['hostname', 'hostname'],
  ['user', 'user'],
  ['port', 'port'],
  ['identityfile', 'identity_file'],
  ['proxyjump', 'proxy_jump'],
]);

const EXTRA_KEYWORDS = RULES.flatMap((rule) => rule.keywords).sort();

/** The options as they are to be written: checked, and spelt as in the manual. */
export function extraOptions(extra: Readonly<Record<string, string>>): Option[] {
  const options = new Map<string, string>();
  for (const [given, value] of Object.entries(extra)) {
    const [keyword, rule] = ruleFor(given);
    if (options.has(keyword)) throw new ToolFailure(`extra has ${keyword} twice. Give it once.`);
    if (!rule.value.test(value)) refuse(`extra.${keyword}`, value, rule.remedy);
    options.set(keyword, value);
  }
  return [...options];
}

function ruleFor(given: string): [keyword: string, rule: Rule] {
  for (const rule of RULES) {
    const keyword = rule.keywords.find((known) => known.toLowerCase() === given.toLowerCase());
    if (keyword) return [keyword, rule];
  }
  const parameter = PARAMETERS.get(given.toLowerCase());
  const remedy = parameter
    ? `Use the parameter ${parameter}.`
    : `A host that needs it must be written into the SSH config by hand. Allowed: ${EXTRA_KEYWORDS.join(', ')}.`;
  throw new ToolFailure(`extra cannot set ${JSON.stringify(given)}. ${remedy}`);
}
