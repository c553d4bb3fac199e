import { ArchiveError, cleanPath } from './project-files';

export interface GitAddress {
  /** As git takes it, with whatever login was written. */
  readonly url: string;
  /** A branch, a tag or a commit. Absent for the default branch. */
  readonly ref?: string;
  readonly subdirectory?: string;
}

/** The host, as in a URL or as scp has it; the path; what follows `@`; what follows `#`. */
const PARTS =
  /^(?:git\+)?((?:https?|ssh|git|file):\/\/[^/#]*(?=\/)|\w[\w.-]*@[\w.-]+:)([^@#]+)(?:@([^#]+))?(?:#(.*))?$/i;
/** Never starts with "-", which git would take for an option. */
const REF = /^[\p{L}\p{N}_][\p{L}\p{N}_.+/@-]*$/u;

/** Reads pip's `git+URL@ref#subdirectory=path`, and npm's `URL#ref`. */
export function parseGitAddress(address: string): GitAddress {
  const [, host, path, afterAt, fragment = ''] = PARTS.exec(address) ?? [];
  const options = fragment.split('&').filter(Boolean);
  const [ref, rival] = [afterAt ?? [], options.filter((each) => !each.includes('='))].flat();
  const named = new URLSearchParams(options.filter((each) => each.includes('=')).join('&'));
  const isUnknown = (name: string): boolean => name !== 'subdirectory' && name !== 'egg';
  if (!host || rival || (ref && !REF.test(ref)) || [...named.keys()].some(isUnknown)) {
    // The address is not quoted, since it may hold a password.
    throw new ArchiveError(
      'The git URL is not valid. Write one such as git+https://host/repo.git@v1.0#subdirectory=server.',
    );
  }
  const subdirectory = cleanPath(named.get('subdirectory') ?? '') || undefined;
  return { url: `${host}${path}`, ref, subdirectory };
}

/** An ssh URL keeps its user's name, which is no secret and is part of the address. */
export function withoutLogin(url: string): string {
  return url.replace(/^(https?:\/\/)[^/]*@/i, '$1').replace(/^(\w+:\/\/[^/:]*):[^/]*@/, '$1@');
}

export function formatGitAddress({ url, ref, subdirectory }: GitAddress): string {
  const folder = subdirectory?.split('/').map(encodeURIComponent).join('/');
  const prefix = url.includes('://') ? 'git+' : '';
  return `${prefix}${withoutLogin(url)}${ref ? `@${ref}` : ''}${folder ? `#subdirectory=${folder}` : ''}`;
}

/** The `origin` of what was fetched. It is itself an address, of that very commit. */
export function originOf(address: GitAddress, commit: string): string {
  return formatGitAddress({ ...address, ref: commit });
}

/** A project that is itself a Python package is imported by this name. */
export function folderNameOf({ url, subdirectory }: GitAddress): string {
  return /(\w[\w-]*)(\.git)?\/*$/.exec((subdirectory ?? url).slice(-200))?.[1] ?? 'project';
}
