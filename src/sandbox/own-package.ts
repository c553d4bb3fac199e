const OWN_PACKAGE = /^\s*mcp[._-]+box(?![\w.-])/i;

/**
 * Whether a requirement or a pin names `mcp-box`, which every guest has already. It is on no index,
 * so whatever has that name there is a stranger's, and must not be installed.
 */
export function isOwnPackage(requirement: string): boolean {
  return OWN_PACKAGE.test(requirement);
}
