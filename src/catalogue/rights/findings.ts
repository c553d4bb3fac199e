import { type Caller, may } from '../../access/caller';
import type { Scope } from '../../common/scopes';
import { isNamedBy } from '../../common/wildcard';
import type { Rights } from '../../storage/records/roles.repository';
import type { CatalogueEntry } from '../catalogue-entry';
import type { CatalogueService, NamedEntry } from '../catalogue.service';
import type { Finding } from './rights.dto';

type Cause = Pick<Finding, 'kind' | 'subject'>;
type GrantFinding = Omit<Finding, 'role'>;

const HOST_SCOPES: readonly Scope[] = ['hosts:read', 'hosts:run'];

/** Finds where a caller's grant allows less than it appears to. The catalogue decides what is hidden. */
export function findingsOf(
  catalogue: CatalogueService,
  caller: Caller,
  grant: Rights,
): GrantFinding[] {
  if (may(caller, 'admin')) return [];
  const named = catalogue.namedBy(grant.tools);
  return [
    ...unmatchedPatterns(catalogue, grant),
    ...hiddenEntries(catalogue, caller, grant, named),
    ...hostFindings(catalogue, grant, named),
  ];
}

function unmatchedPatterns(catalogue: CatalogueService, { tools }: Rights): GrantFinding[] {
  const all = catalogue.namedBy(['*']);
  return [...new Set(tools)]
    .filter((pattern) => catalogue.namedBy([withoutMark(pattern)]).length === 0)
    .map((pattern) => ({
      kind: 'unmatched_pattern',
      subject: pattern,
      // People often write an upload's name where they mean the names of its tools.
      names: all
        .filter(({ entry }) => entry.origin?.upload === withoutMark(pattern))
        .map(({ name }) => name),
    }));
}

function hiddenEntries(
  catalogue: CatalogueService,
  caller: Caller,
  grant: Rights,
  named: readonly NamedEntry[],
): GrantFinding[] {
  const byCause = new Map<string, GrantFinding>();
  const explicit = catalogue.namedBy(grant.tools.filter((pattern) => pattern !== '*'));
  const explicitNames = new Set(explicit.map(({ name }) => name));
  for (const { kind, name, entry } of named) {
    if (catalogue.findFor(caller, kind, name)) continue;
    const cause = { ...causeOf(catalogue, grant, entry), implicit: !explicitNames.has(name) };
    const key = JSON.stringify(cause);
    const finding = byCause.get(key) ?? { ...cause, names: [] };
    finding.names.push(name);
    byCause.set(key, finding);
  }
  return [...byCause.values()];
}

function causeOf(catalogue: CatalogueService, grant: Rights, entry: CatalogueEntry): Cause {
  if (!catalogue.isSwitchedOn(entry)) return { kind: 'toolset_off', subject: entry.toolset };
  if (!may(grant, entry.scope)) return { kind: 'missing_scope', subject: entry.scope };
  return { kind: 'other_author', subject: entry.origin?.author ?? '' };
}

function hostFindings(
  catalogue: CatalogueService,
  grant: Rights,
  named: readonly NamedEntry[],
): GrantFinding[] {
  const scope = HOST_SCOPES.findLast((each) => grant.scopes.includes(each));
  if (!scope) return [];
  if (!named.some(({ entry }) => HOST_SCOPES.includes(entry.scope) && may(grant, entry.scope)))
    return [{ kind: 'unused_scope', subject: scope, names: [] }];
  if (grant.hosts.length === 0) return [{ kind: 'no_hosts', subject: scope, names: [] }];
  const aliases = catalogue.hosts?.aliases() ?? [];
  return [...new Set(grant.hosts)]
    .filter((pattern) => !aliases.some((alias) => isNamedBy([withoutMark(pattern)], alias)))
    .map((pattern) => ({ kind: 'unmatched_host', subject: pattern, names: [] }));
}

/**
 * `!` patterns are checked too: a mistyped one excludes nothing, which is worse than one that
 * allows nothing.
 */
function withoutMark(pattern: string): string {
  return pattern.replace(/^!/, '');
}
