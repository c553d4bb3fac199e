import type { Rights } from '../storage/records/roles.repository';
import type { Assignment, Caller } from './caller';
import type { Permissions } from './permissions';

export type Roles = ReadonlyMap<string, Rights>;
export type CallerRights = Pick<Caller, 'roles' | 'scopes' | 'permissions' | 'callsPerMinute'>;

/** A runbook can never edit hosts or uploads. */
const GRANTABLE_SCOPES = ['call', 'hosts:run'] as const;

/** Each role stays a grant of its own. One that does not exist gives nothing. */
export function rightsOf(own: Assignment, known: Roles): CallerRights {
  const roles = own.roles.filter((name) => known.has(name));
  return { roles, ...combined([own, ...roles.flatMap((name) => known.get(name) ?? [])]) };
}

/** The lowest rate limit applies, so that adding a role never lifts a limit that an admin has set. */
export function combined(all: readonly Rights[]): CallerRights {
  const scopes = [...new Set(all.flatMap((each) => each.scopes))];
  const limits = all.flatMap(({ rate_limit }) => rate_limit ?? []);
  const grants = all.map(({ tools, hosts, authors, scopes }) => ({
    tools,
    hosts,
    authors,
    scopes,
  }));
  return {
    scopes,
    permissions: scopes.includes('admin') ? undefined : grants,
    callsPerMinute: limits.length > 0 ? Math.min(...limits) : undefined,
  };
}

/** What `box.call` may do in an upload whose policy has these grants. */
export function runbookRights(grants: readonly Permissions[] = []): CallerRights {
  return { scopes: GRANTABLE_SCOPES, permissions: grants };
}
