import { randomUUID } from 'node:crypto';
import { open, readdir, rename, rm, stat, type FileHandle } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode, followLinks, ignoreMissing, syncDirectory, versionOf } from './disk';

const HEARTBEAT_MS = 250;
const ABANDONED_MS = 2000;
const MAX_BACKOFF_MS = 50;
const WAIT_SECONDS = 30;
const SUFFIX = '.lock';

export class FileBusyError extends Error {}

/**
 * Replaces a file with what `edit` returns, atomically and keeping links to it, its mode and its
 * owner. Undefined leaves it as it is. `edit` may be run again. Resolves to whether it was written.
 */
export async function updateFile(
  path: string,
  edit: () => Promise<string | Buffer | undefined>,
): Promise<boolean> {
  const deadline = performance.now() + WAIT_SECONDS * 1000;
  while (performance.now() < deadline) {
    const lock = await WriteLock.attempt(await followLinks(path));
    if (!lock) continue;
    try {
      const version = versionOf(path);
      const contents = await edit();
      if (contents === undefined) return false;
      await lock.prepare(contents);
      // An editor takes no lock, so start again if one has saved meanwhile.
      if (versionOf(path) === version && (await lock.commit())) return true;
    } finally {
      await lock.release();
    }
  }
  throw new FileBusyError(`Other writers have kept ${path} busy for ${WAIT_SECONDS} s. Try again.`);
}

/**
 * The right to replace a file, among processes. A writer creates a draft beside the file, and holds
 * the lock if it then sees no other draft. A draft that its writer has stopped touching is deleted.
 *
 * The lock and the new contents are one file, so a writer that was only paused, and taken for dead,
 * cannot overwrite its successor's work: it has nothing left to rename.
 */
class WriteLock {
  private readonly heartbeat: NodeJS.Timeout;

  private constructor(
    private readonly target: string,
    private readonly draftPath: string,
    private readonly draft: FileHandle,
  ) {
    this.heartbeat = setInterval(() => {
      const now = new Date();
      draft.utimes(now, now).catch(() => undefined);
    }, HEARTBEAT_MS).unref();
  }

  /** Where another writer is at work, resolves to undefined after a short, random wait. */
  static async attempt(target: string): Promise<WriteLock | undefined> {
    const draftPath = `${draftPrefix(target)}${randomUUID()}${SUFFIX}`;
    const lock = new WriteLock(target, draftPath, await open(draftPath, 'wx', 0o600));
    let rivals: string[] | undefined;
    try {
      rivals = (await draftsOf(target)).filter((path) => path !== draftPath);
      if (rivals.length === 0) return lock;
    } finally {
      if (rivals?.length !== 0) await lock.release();
    }
    await Promise.all(rivals.map(removeIfAbandoned));
    await sleep(Math.random() * MAX_BACKOFF_MS);
    return undefined;
  }

  /** Puts the new contents on disk, with the mode and, where allowed, the owner of the old. */
  async prepare(contents: string | Buffer): Promise<void> {
    await this.draft.writeFile(contents);
    const old = await stat(this.target).catch(ignoreMissing);
    if (old) {
      await this.draft
        .chown(old.uid, old.gid)
        .catch(() => this.draft.chown(-1, old.gid))
        .catch(() => undefined);
      await this.draft.chmod(old.mode).catch(ignoreUnsupported);
    }
    await this.draft.sync();
  }

  /** Replaces the file, which also frees the lock. Resolves to false where the lock was lost. */
  async commit(): Promise<boolean> {
    clearInterval(this.heartbeat);
    const renamed = await rename(this.draftPath, this.target).then(() => true, ignoreMissing);
    if (renamed) await syncDirectory(dirname(this.target));
    return renamed ?? false;
  }

  async release(): Promise<void> {
    clearInterval(this.heartbeat);
    await this.draft.close();
    await rm(this.draftPath, { force: true });
  }
}

function draftPrefix(target: string): string {
  return join(dirname(target), `.${basename(target)}.`);
}

async function draftsOf(target: string): Promise<string[]> {
  const prefix = draftPrefix(target);
  const paths = (await readdir(dirname(target))).map((name) => join(dirname(target), name));
  return paths.filter((path) => path.startsWith(prefix) && path.endsWith(SUFFIX));
}

async function removeIfAbandoned(draftPath: string): Promise<void> {
  const stats = await stat(draftPath).catch(ignoreMissing);
  // A time in the future means that the clock has been set back since.
  if (stats && Math.abs(Date.now() - stats.mtimeMs) > ABANDONED_MS) {
    await rm(draftPath, { force: true });
  }
}

/** Some mounts give all their files one mode, and refuse to change it. */
function ignoreUnsupported(error: unknown): void {
  if (!['EPERM', 'ENOTSUP', 'ENOSYS'].includes(errorCode(error) ?? '')) throw error;
}
