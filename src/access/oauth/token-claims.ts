import { TOKEN_ID_PREFIX } from '../../common/caller-ids';
import { isObject } from '../../common/is-object';
import type { Settings } from '../../config/settings';
import type { Caller } from '../caller';
import { combined } from '../rights';

type Claims = Record<string, unknown>;
type ClaimRules = Pick<Settings['oauth'], 'claim' | 'rules' | 'rolesClaim' | 'roles'>;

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

/** Some providers send a single group as a string, and "sre interns" must not count as "sre". */
function groupsIn(claims: Claims, path: string): string[] {
  const claim = claimAt(claims, path);
  return valuesOf(path === 'scope' || path === 'scp' ? claim : [claim].flat());
}

/** The caller for a verified token, without its roles' rights. It has no scope if no rule matches. */
export function callerOfClaims(claims: Claims, oauth: ClaimRules): Caller {
  const values = valuesOf(claimAt(claims, oauth.claim));
  const given = oauth.rules.filter(({ value }) => values.includes(value)).map(({ scope }) => scope);
  const groups = groupsIn(claims, oauth.rolesClaim);
  const roles = oauth.roles.filter(({ value }) => groups.includes(value)).map(({ role }) => role);
  const own = {
    tools: valuesOf(claims.box_tools ?? '*'),
    hosts: valuesOf(claims.box_hosts ?? '*'),
    authors: valuesOf(claims.box_authors),
    scopes: given.length > 0 ? [...new Set(['call', ...given] as const)] : [],
    rate_limit: null,
    roles: [...new Set(roles)],
  };
  const names = [claims.preferred_username, claims.email, claims.client_id];
  return {
    id: TOKEN_ID_PREFIX + String(claims.sub),
    name: names.find((name) => typeof name === 'string'),
    ...combined([own]),
    claims: own,
    expiresAt: Number(claims.exp) * 1000,
  };
}
