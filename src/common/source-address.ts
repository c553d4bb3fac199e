export type AddressKind = 'package' | 'project' | 'remote';

export const ARCHIVE_NAME = /\.(zip|tar|tgz|tar\.gz)$/i;

const GIT_URL = /^(git\+|git:\/\/|ssh:\/\/|[\w.-]+@[\w.-]+:)|^\w+:\/\/[^?#]*\.git\/?([@#].*)?$/i;
/** These hosts serve a repository at `/owner/name`, with no `.git`. */
const FORGE_URL =
  /^https:\/\/(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)\/[^/]+\/[^/]+\/?([@#].*)?$/i;

export function isGitUrl(address: string): boolean {
  return GIT_URL.test(address) || FORGE_URL.test(address);
}

/** Undefined for anything else, such as a path. */
export function kindOfAddress(address: string): AddressKind | undefined {
  if (/^(pypi|npm):/.test(address)) return 'package';
  if (address.startsWith('archive:') || isGitUrl(address)) return 'project';
  return /^https?:\/\//i.test(address) ? 'remote' : undefined;
}

/** A name for the upload, after its repository, package or host. Empty where the address has none. */
export function nameOfAddress(address: string): string {
  if (isGitUrl(address)) {
    const subdirectory = /[#&]subdirectory=(?:[^&]*\/)?([^&/]+)\/?(&|$)/.exec(address)?.[1];
    const path = address.replace(/^([\w+]+:\/\/[^/]*|[^:]+:)/, '').replace(/[@#].*/, '');
    return subdirectory ?? path.replace(/(\.git)?\/*$/, '').replace(/.*\//, '');
  }
  const packageName = /^(?:pypi|npm):\s*(@[^/]+\/)?([\w.-]+)/.exec(address);
  if (!packageName) return URL.canParse(address) ? new URL(address).hostname : '';
  const [, scope, name = ''] = packageName;
  // Many packages are called no more than `@vendor/mcp`.
  return scope && /^(mcp|server|mcp-server)$/.test(name) ? `${scope.slice(1, -1)}-${name}` : name;
}
