export type AddressKind = 'package' | 'project' | 'remote';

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
