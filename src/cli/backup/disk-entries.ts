import { type BigIntStats, constants } from 'node:fs';
import { type FileHandle, lstat, open, readdir, readlink } from 'node:fs/promises';
import { errorCode } from '../../common/disk';
import { encodeName, type LeaveOut } from './full-format';
import type { TarEntry } from './tar-stream';

const CHUNK_BYTES = 256 * 1024;
/** An import works by path, and the system takes 4,096 bytes for that and the home together. */
const MAX_PATH_BYTES = 2048;
const MAX_TAR_SECONDS = 8 ** 11 - 1;
const OPEN_FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
const CHANGED = 'it was replaced while it was read';
const REASONS: Readonly<Record<string, string>> = {
  EACCES: 'this user may not read it',
  ELOOP: CHANGED,
  EINVAL: CHANGED,
  ENXIO: CHANGED,
};

/** The entries of one upload's `/data`, sorted, under the name `path`. No link is followed. */
export function diskEntries(
  directory: string,
  path: string,
  leaveOut: LeaveOut,
): AsyncIterable<TarEntry> {
  return new DiskWalk(leaveOut).entries(Buffer.from(directory), path);
}

/**
 * A running tool can swap a directory for a link at any moment. So each name is opened relative to
 * its parent's descriptor, which Node can do only through /proc. Other systems have no sandbox.
 */
class DiskWalk {
  /** The first path of each file that has several. */
  private readonly hardLinks = new Map<string, string>();

  constructor(private readonly leaveOut: LeaveOut) {}

  async *entries(location: Buffer, path: string): AsyncIterable<TarEntry> {
    if (Buffer.byteLength(path) > MAX_PATH_BYTES) return this.skip(path, 'its path is too long');
    const seen = await this.orSkip(path, lstat(location, { bigint: true }));
    if (!seen) return;
    if (seen.isSymbolicLink()) {
      const target = await this.orSkip(path, readlink(location, 'buffer'));
      if (target) yield { ...entryOf(path, 'SymbolicLink', seen), linkpath: encodeName(target) };
      return;
    }
    if (!seen.isFile() && !seen.isDirectory()) return this.skip(path, 'it is a pipe or a socket');

    const handle = await this.orSkip(path, open(location, OPEN_FLAGS));
    if (!handle) return;
    try {
      const stats = await handle.stat({ bigint: true });
      if (stats.isFile()) {
        yield this.fileEntry(handle, path, stats);
      } else if (stats.isDirectory()) {
        yield entryOf(path, 'Directory', stats);
        const base =
          process.platform === 'linux' ? Buffer.from(`/proc/self/fd/${handle.fd}`) : location;
        const names = await readdir(base, 'buffer').catch((error: unknown) => {
          if (errorCode(error) !== 'EACCES') throw error;
          this.skip(path, CHANGED);
          return [];
        });
        for (const name of names.sort((a, b) => a.compare(b))) {
          const child = Buffer.concat([base, Buffer.from('/'), name]);
          yield* this.entries(child, `${path}/${encodeName(name)}`);
        }
      } else {
        this.skip(path, CHANGED);
      }
    } finally {
      await handle.close();
    }
  }

  private fileEntry(handle: FileHandle, path: string, stats: BigIntStats): TarEntry {
    if (stats.nlink > 1n) {
      // With the time, since a deleted file's number is used again.
      const identity = `${stats.dev} ${stats.ino} ${stats.ctimeNs}`;
      const linkpath = this.hardLinks.get(identity);
      if (linkpath) return { ...entryOf(path, 'Link', stats), linkpath };
      this.hardLinks.set(identity, path);
    }
    const size = Number(stats.size);
    return { ...entryOf(path, 'File', stats), size, body: this.contents(handle, path, stats) };
  }

  /** As many bytes as the header has promised, with zeros for those that are gone. */
  private async *contents(
    handle: FileHandle,
    path: string,
    before: BigIntStats,
  ): AsyncIterable<Buffer> {
    const size = Number(before.size);
    for (let position = 0; position < size;) {
      const buffer = Buffer.alloc(Math.min(CHUNK_BYTES, size - position));
      const { bytesRead } = await handle.read({ buffer, position });
      const chunk = buffer.subarray(0, bytesRead || buffer.length);
      position += chunk.length;
      yield chunk;
    }
    const after = await handle.stat({ bigint: true });
    if (after.mtimeNs !== before.mtimeNs || after.size !== before.size)
      this.leaveOut(`changes to ${path} while it was read, so its copy may be inconsistent`);
  }

  /** A file that has been deleted meanwhile is not missed. */
  private orSkip<T>(path: string, work: Promise<T>): Promise<T | undefined> {
    return work.catch((error: unknown) => {
      const code = errorCode(error) ?? '';
      if (REASONS[code]) this.skip(path, REASONS[code]);
      else if (code !== 'ENOENT') throw error;
      return undefined;
    });
  }

  private skip(path: string, reason: string): void {
    this.leaveOut(`${path.length > 200 ? `${path.slice(0, 200)}…` : path}, as ${reason}`);
  }
}

function entryOf(path: string, type: TarEntry['type'], stats: BigIntStats): TarEntry {
  const seconds = Math.min(Math.max(Number(stats.mtimeMs / 1000n), 0), MAX_TAR_SECONDS);
  const mode = safeMode(type, Number(stats.mode));
  return { path, type, mode, mtime: new Date(seconds * 1000), size: 0, body: [] };
}

/** A restored file belongs to whoever imports it, perhaps root, so it must not be set-user-ID. */
export function safeMode(type: TarEntry['type'], mode: number): number {
  return mode & (type === 'Directory' ? 0o3777 : 0o1777);
}
