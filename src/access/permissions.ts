import { isNamedBy } from '../common/wildcard';

/** What a key, or one grant of a policy, names. Patterns have `*` and `?`. */
export interface Permissions {
  readonly tools: readonly string[];
  /** The SSH hosts that those tools may be used on. */
  readonly hosts?: readonly string[];
  /** Whose uploads count besides the admin's: anyone may claim a name that a pattern matches. */
  readonly authors?: readonly string[];
}

/** Something in the catalogue. The author is absent from what is built in. */
export interface Named {
  readonly name: string;
  readonly author?: string;
}

/** Whether the patterns name it. Resources have tests of their own. */
export type NameTest = (patterns: readonly string[], name: string) => boolean;

function covers(
  { tools, authors = [] }: Permissions,
  { name, author = 'admin' }: Named,
  test: NameTest = isNamedBy,
): boolean {
  return (author === 'admin' || isNamedBy(authors, author)) && test(tools, name);
}

export function permits(
  permissions: readonly Permissions[],
  named: Named,
  test?: NameTest,
): boolean {
  return permissions.some((each) => covers(each, named, test));
}

/** A host counts only together with the tools of its own grant. */
export function hostsPermitted(
  permissions: readonly Permissions[],
  tool: Named,
): (alias: string) => boolean {
  return (alias) =>
    permissions.some((each) => covers(each, tool) && isNamedBy(each.hosts ?? [], alias));
}
