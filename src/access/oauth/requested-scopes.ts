import type { Scope } from '../../common/scopes';
import type { Settings } from '../../config/settings';
import { type Assignment, type Caller, may } from '../caller';
import { rightsOf, type Roles } from '../rights';

type OAuth = Pick<Settings['oauth'], 'claim' | 'rules' | 'rolesClaim' | 'roles' | 'requestScopes'>;

const NARROWEST_FIRST: readonly Scope[] = [
  'call',
  'metrics',
  'hosts:read',
  'author',
  'approve',
  'deploy',
  'hosts:run',
  'admin',
];

/** An OAuth scope that a client can ask the issuer for, and one thing that it gives. */
interface Askable {
  readonly value: string;
  readonly scope?: Scope;
  readonly role?: string;
}

/** Narrowest first. Clients cannot request the values of other claims, such as group names. */
function askable({ claim, rules, rolesClaim, roles }: OAuth): Askable[] {
  const isScope = (name: string): boolean => name === 'scope' || name === 'scp';
  const giving = (scope: Scope): Askable[] =>
    isScope(claim) ? rules.filter((rule) => rule.scope === scope) : [];
  return [
    ...NARROWEST_FIRST.slice(0, -1).flatMap(giving),
    ...(isScope(rolesClaim) ? roles : []),
    ...giving('admin'),
  ];
}

/** The OAuth scopes that a client with no token should ask for, to get one with this scope of ours. */
export function scopesToRequest(oauth: OAuth, needed: Scope): string[] {
  const { requestScopes } = oauth;
  // Every rule and every role gives `call`.
  const giving = askable(oauth).filter(({ scope }) => needed === 'call' || scope === needed);
  const first = giving.slice(0, 1).map(({ value }) => value);
  if (needed === 'call') return requestScopes ?? first;
  return [...new Set([...(requestScopes ?? []), ...first])];
}

/** The OAuth scopes of a token that would pass the test; undefined where no one further scope does. */
export function scopesToStepUp(
  oauth: OAuth,
  caller: Caller,
  roles: Roles,
  isEnough: (wider: Caller) => boolean,
): string[] | undefined {
  const { claims } = caller;
  if (!claims) return undefined;
  const all = askable(oauth);
  const further = all.find(({ value }) => {
    const added = all.filter((each) => each.value === value);
    return isEnough({ ...caller, ...rightsOf(widened(claims, added), roles) });
  });
  if (!further) return undefined;
  // Some clients request only the scopes in the challenge, so include those that they already have.
  const given = { scopes: further.scope ? (['call', further.scope] as const) : [] };
  const held = [
    ...claims.scopes
      .filter((scope) => !may(given, scope) && (scope !== 'call' || claims.scopes.length === 1))
      .map((scope) => all.find((each) => each.scope === scope)),
    ...claims.roles.map((role) => all.find((each) => each.role === role)),
  ];
  const values = [...held, further].flatMap((each) => each?.value ?? []);
  return [...new Set([...(oauth.requestScopes ?? []), ...values])];
}

function widened(claims: Assignment, added: readonly Askable[]): Assignment {
  const scopes = added.flatMap(({ scope }): Scope[] => (scope ? ['call', scope] : []));
  const roles = added.flatMap(({ role }) => role ?? []);
  return { ...claims, scopes: [...claims.scopes, ...scopes], roles: [...claims.roles, ...roles] };
}
