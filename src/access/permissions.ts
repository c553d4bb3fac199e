import { isNamedBy } from '../common/wildcard';

/** What a key, or one grant of a policy, allows. Patterns may use `*` and `?`. */
export interface Permissions {
  readonly tools: readonly string[];
  /** The SSH hosts that those tools may be used on. */
  readonly hosts?: readonly string[];
  /**
   * The authors allowed besides the admin. Needed since any author may take a name that a pattern
   * matches.
   */
  readonly authors?: readonly string[];
}

/** An entry of the catalogue. Built-in entries have no author. */
export interface Named {
  readonly name: string;
  readonly author?: string;
}

/** Whether the patterns match it. Resources are matched separately, by URI. */
export type NameTest = (patterns: readonly string[], name: string) => boolean;

function covers(permissions: Permissions, named: Named, test: NameTest = isNamedBy): boolean {
  const { tools, authors = [] } = permissions;
  const { name, author = 'admin' } = named;
  return (author === 'admin' || isNamedBy(authors, author)) && test(tools, name);
}

export function permits(all: readonly Permissions[], named: Named, test?: NameTest): boolean {
  return all.some((each) => covers(each, named, test));
}

/** A host counts only together with the tools of its own grant. */
export function hostsPermitted(
  all: readonly Permissions[],
  tool: Named,
): (host: string) => boolean {
  return (host) => all.some((each) => covers(each, tool) && isNamedBy(each.hosts ?? [], host));
}
