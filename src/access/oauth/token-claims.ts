import { TOKEN_ID_PREFIX } from '../../common/caller-ids';
import { isObject } from '../../common/is-object';
import type { Settings } from '../../config/settings';
import type { Caller } from '../caller';

type Claims = Record<string, unknown>;
type ClaimRules = Pick<Settings['oauth'], 'claim' | 'rules'>;

/** A claim's own name may have dots, as a URL does. Entra and Okta call the scopes `scp`. */
function claimAt(claims: Claims, path: string): unknown {
  const nested = path
    .split('.')
    .reduce<unknown>((value, key) => (isObject(value) ? value[key] : undefined), claims);
  return claims[path] ?? nested ?? (path === 'scope' ? claims.scp : undefined);
}

function valuesOf(claim: unknown): string[] {
  if (typeof claim === 'string') return claim.split(' ').filter(Boolean);
  return Array.isArray(claim) ? claim.filter((value) => typeof value === 'string') : [];
}

/** Who holds a token that has been verified. It has no scope where no rule gives it one. */
export function callerOfClaims(claims: Claims, { claim, rules }: ClaimRules): Caller {
  const values = valuesOf(claimAt(claims, claim));
  const given = rules.filter(({ value }) => values.includes(value)).map(({ scope }) => scope);
  const scopes = given.length > 0 ? [...new Set(['call', ...given] as const)] : [];
  const permissions = {
    tools: valuesOf(claims.box_tools ?? '*'),
    hosts: valuesOf(claims.box_hosts ?? '*'),
    authors: valuesOf(claims.box_authors),
  };
  const names = [claims.preferred_username, claims.email, claims.client_id];
  return {
    id: TOKEN_ID_PREFIX + String(claims.sub),
    name: names.find((name) => typeof name === 'string'),
    scopes,
    permissions: scopes.includes('admin') ? undefined : [permissions],
    expiresAt: Number(claims.exp) * 1000,
  };
}
