import { createHash, createHmac, randomBytes } from 'node:crypto';
import { isNamedBy } from '../../common/wildcard';
import type { HostKey } from '../ssh/host';

interface KnownKey extends HostKey {
  /** `@revoked`, `@cert-authority` or nothing. */
  readonly marker: string;
}

const ENTRY = /^\s*(?:(@\S+)\s+)?([^\s#]\S*)\s+(\S+)\s+(\S+)/;
const HASHED = '|1|';

/** The name under which ssh files a host's keys. */
export function knownName(hostname: string, port: number, hostKeyAlias?: string): string {
  return (hostKeyAlias ?? (port === 22 ? hostname : `[${hostname}]:${port}`)).toLowerCase();
}

export function fingerprint({ base64 }: HostKey): string {
  const digest = createHash('sha256').update(base64, 'base64').digest('base64');
  return `SHA256:${digest.replace(/=+$/, '')}`;
}

/** The entries that ssh would apply to the name, those that match by a wildcard too. */
export function keysOf(text: string, name: string): KnownKey[] {
  return text.split('\n').flatMap((line) => {
    const [, marker = '', hosts = '', type = '', base64 = ''] = ENTRY.exec(line) ?? [];
    return appliesTo(hosts, name) ? [{ marker, type, base64 }] : [];
  });
}

/** Other names on the same line keep their key. Wildcards, authorities and revocations stay. */
export function withoutName(text: string, name: string): { text: string; removed: number } {
  let removed = 0;
  const lines = text.split(/(?<=\n)/).map((line) => {
    const [, marker, hosts] = ENTRY.exec(line) ?? [];
    if (marker !== undefined || hosts === undefined) return line;
    const others = hosts.split(',').filter((host) => !isName(host, name));
    if (others.join(',') === hosts) return line;
    removed += 1;
    return others.length === 0 ? '' : line.replace(hosts, () => others.join(','));
  });
  return { text: lines.join(''), removed };
}

export function withKeys(text: string, name: string, keys: HostKey[], hash: boolean): string {
  const lines = keys.map(
    ({ type, base64 }) => `${hash ? hashed(name, randomBytes(20)) : name} ${type} ${base64}\n`,
  );
  return `${text}${text === '' || text.endsWith('\n') ? '' : '\n'}${lines.join('')}`;
}

function hashed(name: string, salt: Buffer): string {
  const digest = createHmac('sha1', salt).update(name).digest('base64');
  return `${HASHED}${salt.toString('base64')}|${digest}`;
}

function isName(host: string, name: string): boolean {
  if (!host.startsWith(HASHED)) return host.toLowerCase() === name;
  return host === hashed(name, Buffer.from(host.split('|')[2] ?? '', 'base64'));
}

function appliesTo(hosts: string, name: string): boolean {
  if (hosts.startsWith(HASHED)) return isName(hosts, name);
  return isNamedBy(hosts.toLowerCase().split(','), name);
}

type KeyMatch = 'new' | 'trusted' | 'changed' | 'revoked';

/** Compares the keys that a host offers with those in known_hosts. */
export function compareKeys(offered: readonly HostKey[], onFile: readonly KnownKey[]): KeyMatch {
  const isAmong = (keys: readonly HostKey[], key: HostKey): boolean =>
    keys.some(({ base64 }) => base64 === key.base64);
  const revoked = onFile.filter(({ marker }) => marker === '@revoked');
  if (offered.some((key) => isAmong(revoked, key))) return 'revoked';

  const known = onFile.filter(({ marker }) => marker === '');
  if (known.length === 0) return 'new';
  // An impostor could offer only key types that are not on file, so no common type counts as a
  // change.
  const comparable = offered.filter((key) => known.some(({ type }) => type === key.type));
  const same = comparable.length > 0 && comparable.every((key) => isAmong(known, key));
  return same ? 'trusted' : 'changed';
}
