import type { HostKey, KnownKey } from './known-hosts';

export type KeyVerdict = 'new' | 'trusted' | 'changed' | 'revoked';

/** How the keys that a host offers stand to those on file for it. */
export function judgeKeys(offered: readonly HostKey[], onFile: readonly KnownKey[]): KeyVerdict {
  const isAmong = (keys: readonly HostKey[], key: HostKey): boolean =>
    keys.some(({ base64 }) => base64 === key.base64);
  const revoked = onFile.filter(({ marker }) => marker === '@revoked');
  if (offered.some((key) => isAmong(revoked, key))) return 'revoked';

  const known = onFile.filter(({ marker }) => marker === '');
  if (known.length === 0) return 'new';
  // An impostor could offer only types that are not on file, so having none to compare is a change.
  const comparable = offered.filter((key) => known.some(({ type }) => type === key.type));
  const same = comparable.length > 0 && comparable.every((key) => isAmong(known, key));
  return same ? 'trusted' : 'changed';
}
