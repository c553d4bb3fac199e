import { posix } from 'node:path';
import { isWithin } from './mounts';

/** A directory by its file system and its path in there, which no bind mount changes. */
export interface Location {
  readonly device: string;
  readonly path: string;
  readonly type: string;
}

interface Entry extends Location {
  readonly point: string;
}

/** The host's mounts, read from the text of /proc/self/mountinfo. */
export class MountTable {
  private readonly entries: Entry[];

  constructor(mountinfo: string) {
    const unescape = (text: string): string =>
      text.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
    this.entries = mountinfo
      .split('\n')
      .filter(Boolean)
      .map((line) => {
        const [, , device = '', root = '', point = '', ...rest] = line.split(' ');
        const type = rest[rest.indexOf('-') + 1] ?? '';
        return { device, type, path: unescape(root), point: unescape(point) };
      });
  }

  /** All that a real path leads to: the directory itself, and whatever is mounted below it. */
  locationsOf(path: string): Location[] {
    const above = this.entries.filter(({ point }) => isWithin(path, point));
    // Of several mounts at one point, the last hides the others.
    const holder = above.sort((a, b) => a.point.length - b.point.length).at(-1);
    const below = this.entries.filter(({ point }) => point !== path && isWithin(point, path));
    if (!holder) return below;
    const own = posix.join(holder.path, posix.relative(holder.point, path));
    return [{ ...holder, path: own }, ...below];
  }
}
