import { type Caller, grantsWith } from '../access/caller';
import { hostsPermitted } from '../access/permissions';
import type { CatalogueEntry } from './catalogue-entry';

/**
 * Which SSH hosts a caller may use a tool on: those of the grants that have both its name and its scope.
 * Undefined where nothing narrows them. An upload reaches hosts by its own grants, not by its caller's.
 */
export function hostTestFor(
  caller: Caller,
  { origin, scope }: CatalogueEntry,
  name: string,
): ((host: string) => boolean) | undefined {
  if (!caller.permissions || origin) return undefined;
  return hostsPermitted(grantsWith(caller, scope), { name });
}

/** The hosts, or globs of them, in the argument that the tool declares for that. */
export function hostsIn({ hostArgument }: CatalogueEntry, args: Record<string, unknown>): string[] {
  const values = hostArgument ? [args[hostArgument.name]].flat() : [];
  return values.filter((value) => typeof value === 'string');
}
