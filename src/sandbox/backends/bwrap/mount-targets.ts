import { posix } from 'node:path';
import type { HostMount } from '../../program';
import { isWithin } from './mounts';

const MAX_PATH_LENGTH = 1024;
/** What the sandbox itself provides. */
const RESERVED = [
  ...['/box', '/data', '/dev', '/etc', '/proc', '/sys', '/tmp'],
  ...['/bin', '/lib', '/lib32', '/lib64', '/libexec', '/sbin', '/usr'],
];

export function overlaps(one: string, other: string): boolean {
  return isWithin(one, other) || isWithin(other, one);
}

/** Checks how mounts are written, without looking at the host. Throws an error that says why. */
export function checkMountPaths(mounts: readonly HostMount[]): void {
  for (const [index, { source, target }] of mounts.entries()) {
    checkPath('source', source);
    checkPath('target', target);
    const reserved = RESERVED.find((path) => overlaps(plain(target), path));
    if (reserved) {
      throw new Error(
        `the target ${target} overlaps the sandbox's own ${reserved}; use one such as /mnt/files`,
      );
    }
    // The mount point would be made inside the outer mount, where a tool may have put a link.
    const other = mounts
      .slice(0, index)
      .find((each) => overlaps(plain(each.target), plain(target)));
    if (other) throw new Error(`the targets ${other.target} and ${target} overlap`);
  }
}

function checkPath(field: string, path: string): void {
  const isPlain = path.startsWith('/') && posix.normalize(path) === path;
  if (isPlain && path.length <= MAX_PATH_LENGTH && !/\p{Cc}/u.test(path)) return;
  throw new Error(
    `expected a ${field} that is an absolute path with no "." or "..", but found ${JSON.stringify(path.slice(0, 200))}`,
  );
}

/** Without a final slash. */
export function plain(path: string): string {
  return posix.resolve(path);
}
