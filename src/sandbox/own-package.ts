const OWN_PACKAGE = /^\s*mcp[._-]+box(?![\w.-])/i;

/**
 * Whether a requirement or a pin names `mcp-box`, which every guest already has. We publish it to
 * no index, so a package with that name on an index is someone else's and must not be installed.
 */
export function isOwnPackage(requirement: string): boolean {
  return OWN_PACKAGE.test(requirement);
}
