import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, renameSync, statSync, utimesSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readdir, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { attempt } from '../../common/attempt';
import { ignoreMissing } from '../../common/disk';

/** A build is given this long past its deadline before another process clears it away. */
const GRACE_MS = 60_000;

export interface Build {
  /** An empty directory to fill. It becomes the entry. */
  readonly output: string;
  /** A private directory, removed afterwards. */
  readonly scratch: string;
}

/**
 * Directories that are built once and never change. Each appears by one rename, so whatever
 * exists is complete, and processes share the cache without a lock that a crash could leave held.
 */
export class DirectoryCache {
  private readonly staging: string;
  private readonly building = new Map<string, Promise<void>>();

  constructor(
    private readonly root: string,
    private readonly buildMs: number,
  ) {
    this.staging = join(root, 'staging');
  }

  /** The path of an entry, built first where it is missing. Concurrent callers share the build. */
  async obtain(name: string, fill: (build: Build) => Promise<void>): Promise<string> {
    const entry = join(this.root, name);
    markUsed(entry);
    if (existsSync(entry)) return entry;

    let build = this.building.get(name);
    if (!build) {
      build = this.build(entry, fill).finally(() => this.building.delete(name));
      this.building.set(name, build);
    }
    await build;
    return entry;
  }

  /** Like `obtain`, for a step of another build. It never waits for other builds, which could deadlock. */
  async obtainAlone(name: string, fill: (build: Build) => Promise<void>): Promise<string> {
    const entry = join(this.root, name);
    markUsed(entry);
    if (!existsSync(entry)) await this.build(entry, fill);
    return entry;
  }

  /** Resolves once the builds now running have ended and cleaned up. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.building.values());
  }

  /** Moves a directory aside with one rename, for `tidy` to delete. Returns whether it still existed. */
  discard(path: string): boolean {
    try {
      mkdirSync(this.staging, { recursive: true });
      renameSync(path, join(this.staging, `0-${randomUUID()}`));
      return true;
    } catch (error) {
      return ignoreMissing(error) ?? false;
    }
  }

  /** Deletes what is discarded or abandoned. Resolves to whether any process is still building. */
  async tidy(): Promise<boolean> {
    const names = (await readdir(this.staging).catch(ignoreMissing)) ?? [];
    // Each build's name starts with its expiry, since a pid means nothing across containers.
    const expired = names.filter((name) => parseInt(name, 10) < Date.now());
    await Promise.allSettled(expired.map((name) => remove(join(this.staging, name))));
    return names.length > expired.length;
  }

  private async build(entry: string, fill: (build: Build) => Promise<void>): Promise<void> {
    await mkdir(dirname(this.root), { recursive: true });
    for (const directory of [this.root, this.staging, dirname(entry)]) {
      if (await mkdir(directory, { recursive: true })) await chmod(directory, 0o755);
    }
    await this.tidy();

    const expiry = Math.ceil(Date.now() + this.buildMs + GRACE_MS);
    const scratch = await mkdtemp(join(this.staging, `${expiry}-`));
    try {
      const output = join(scratch, 'output');
      await mkdir(output);
      await fill({ output, scratch });
      await makeWorldReadable(output);
      await rename(output, entry).catch((error: unknown) => {
        // Another process finished first, so its entry is used.
        if (!existsSync(entry)) throw error;
      });
    } finally {
      await remove(scratch);
    }
  }
}

/** A sandbox runs under another uid, and the server's umask may be 077. */
export async function makeWorldReadable(directory: string): Promise<void> {
  await chmod(directory, 0o755);
  const entries = await readdir(directory, { withFileTypes: true });
  await Promise.all(
    entries.map(async (entry) => {
      const path = join(directory, entry.name);
      if (entry.isDirectory()) await makeWorldReadable(path);
      if (entry.isFile()) await chmod(path, (await stat(path)).mode & 0o100 ? 0o755 : 0o644);
    }),
  );
}

function remove(directory: string): Promise<void> {
  return rm(directory, { recursive: true, force: true, maxRetries: 3 });
}

/** An entry never changes, so its modification time records its last use for all processes. */
export function markUsed(path: string): void {
  // It may not be built yet, or the cache may be read-only.
  attempt(() => utimesSync(path, new Date(), new Date()));
}

/** Zero if the path does not exist. */
export function unusedMs(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? Date.now() - stats.mtimeMs : 0;
}
