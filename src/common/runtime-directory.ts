import { lstatSync, mkdirSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ToolFailure } from './tool-error';

export const SOCKET_NAME_BYTES = 16;
/** macOS's limit, the tightest. */
const MAX_SOCKET_PATH_BYTES = 103;
/** ssh binds the socket under a name this much longer, and then renames it. */
const TEMPORARY_SUFFIX_BYTES = 17;

/** The first candidate that leaves room for a socket, and holds nothing that ssh would expand. */
export function chooseRuntimeDirectory(xdg: string | undefined, tmp: string, uid: number): string {
  const room = MAX_SOCKET_PATH_BYTES - TEMPORARY_SUFFIX_BYTES - SOCKET_NAME_BYTES - '/'.length;
  const candidates = [join(xdg ?? '', 'mcp-box'), join(tmp, `mcp-box-${uid}`)];
  const usable = (path: string): boolean => /^\/[\w./@+-]+$/.test(path) && path.length <= room;
  return candidates.find(usable) ?? `/tmp/mcp-box-${uid}`;
}

export function runtimeDirectoryPath(): string {
  return chooseRuntimeDirectory(process.env.XDG_RUNTIME_DIR, tmpdir(), process.getuid?.() ?? 0);
}

/** The directory of sockets and statuses. It is checked at each use: the system may clear it. */
export function runtimeDirectory(): string {
  const uid = process.getuid?.() ?? 0;
  const path = runtimeDirectoryPath();
  const remedy = 'or set XDG_RUNTIME_DIR to a directory of your own.';
  let stats;
  try {
    stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) mkdirSync(path, { recursive: true, mode: 0o700 });
    stats ??= lstatSync(path);
  } catch (error) {
    throw new ToolFailure(`Cannot make ${path}: ${(error as Error).message}. Fix that, ${remedy}`);
  }
  if (!stats.isDirectory() || stats.uid !== uid || (stats.mode & 0o777) !== 0o700) {
    throw new ToolFailure(
      `${path} holds SSH connections, so it must be a directory of this user with mode 0700, and no link. Remove it, ${remedy}`,
    );
  }
  return path;
}

/** A private directory, whose path needs no quoting, for as long as the work lasts. */
export async function inScratchDirectory<T>(work: (path: string) => Promise<T>): Promise<T> {
  const path = await mkdtemp(join(runtimeDirectory(), 'scratch-'));
  return work(path).finally(() => rm(path, { recursive: true, force: true }));
}
