import { type Caller, grantsWith } from '../access/caller';
import { hostsPermitted } from '../access/permissions';
import type { CatalogueEntry } from './catalogue-entry';

/**
 * Tests which SSH hosts a caller may use with a tool: the hosts of the grants that match both the
 * tool's name and its scope. Undefined if there is no restriction. An upload uses its own grants,
 * not its caller's.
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
