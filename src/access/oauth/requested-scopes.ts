import type { Scope } from '../../common/scopes';
import type { Settings } from '../../config/settings';

const FEWEST_RIGHTS_FIRST: readonly Scope[] = [
  'call',
  'metrics',
  'hosts:read',
  'author',
  'hosts:run',
  'admin',
];

/** The OAuth scopes that a client should ask the issuer for, to get a token with this scope of ours. */
export function scopesToRequest(
  { claim, rules, requestScopes }: Pick<Settings['oauth'], 'claim' | 'rules' | 'requestScopes'>,
  needed: Scope,
): string[] {
  // The values of any other claim, such as the names of groups, cannot be asked for.
  const askable = claim === 'scope' || claim === 'scp' ? rules : [];
  const valuesFor = (scope: Scope): string[] =>
    askable.filter((rule) => rule.scope === scope).map(({ value }) => value);
  // Every rule gives `call`.
  if (needed === 'call') return requestScopes ?? FEWEST_RIGHTS_FIRST.flatMap(valuesFor).slice(0, 1);
  return [...new Set([...(requestScopes ?? []), ...valuesFor(needed).slice(0, 1)])];
}
