import { randomBytes } from 'node:crypto';
import { lstat, mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { Logger } from '@nestjs/common';
import { errorCode, ignoreMissing, syncDirectory } from '../../common/disk';
import { DAY_MS, MINUTE_MS } from '../../common/durations';
import { deleteTree, empty, hasFileChangedAfter } from './directory-commands';

// Beside the directory `<id>` of an upload's `/data`:
//   <id>.cleared-<time>        an empty file, which says that the request of that time was acted on here
//   <id>.discarded-<time>-<n>  the old directory, moved away at that time to be deleted
const SIBLING = /^([\da-f]+)\.(cleared|discarded)-(\d+)(?:-[\da-f]+)?$/;

export const KEEP_UNUSED_MS = 7 * DAY_MS;
/** A request to empty a disk is answered no sooner than this: see `Store.waitForReplicas`. */
const ANSWER_DELAY_MS = 300;
const CLOCK_SKEW_MS = MINUTE_MS;
const MAX_ATTEMPTS = 8;

const logger = new Logger('Disk');

interface Sibling {
  readonly id: string;
  readonly kind: string;
  readonly time: number;
  readonly path: string;
}

function parseSibling(root: string, name: string): Sibling | undefined {
  const [, id, kind, time] = SIBLING.exec(name) ?? [];
  return id && kind ? { id, kind, time: Number(time), path: join(root, name) } : undefined;
}

async function siblingsOf(directory: string, kind: 'cleared' | 'discarded'): Promise<Sibling[]> {
  const root = dirname(directory);
  const names = (await readdir(root).catch(ignoreMissing)) ?? [];
  return names
    .filter((name) => name.startsWith(`${basename(directory)}.${kind}-`))
    .flatMap((name) => parseSibling(root, name) ?? []);
}

/**
 * Moves the directory away for the request of that time, unless a server that shares the file system
 * has done so. It is moved by way of the marker's name, and no server uses the new directory before
 * the marker is a file. The kernel renames no directory onto a file, so a server that was frozen
 * half-way cannot move the new directory too. Any server can finish what another has begun.
 */
export async function discardOnce(directory: string, time: number): Promise<void> {
  const marker = `${directory}.cleared-${time}`;
  await mkdir(dirname(directory), { recursive: true, mode: 0o700 });
  for (let attempt = 1; !(await isDone(directory, time)); attempt++) {
    if (attempt > MAX_ATTEMPTS) throw new Error(`${marker} is in the way. Delete it.`);
    if (await predates(directory, time)) {
      await rename(directory, marker).catch(async (error: unknown) => {
        // A mount point cannot be moved.
        if (errorCode(error) === 'EBUSY') await empty(directory);
        else ignoreLostRace(error);
      });
    }
    for (const { path } of await siblingsOf(directory, 'cleared')) {
      const discarded = `${directory}.discarded-${Date.now()}-${randomBytes(4).toString('hex')}`;
      // With the slash, only a directory is moved, and never a finished marker.
      await rename(`${path}/`, discarded).catch(ignoreLostRace);
    }
    await markCleared(directory, time);
  }
}

/** From now on, the request of that time leaves the directory alone. */
export async function markCleared(directory: string, time: number): Promise<void> {
  await writeFile(`${directory}.cleared-${time}`, '', { flag: 'wx' }).catch(ignoreLostRace);
  await syncDirectory(dirname(directory));
}

/** Whether the request of that time has yet to be acted on here, and will discard the directory. */
export async function awaitsDiscard(directory: string, time: number): Promise<boolean> {
  return !(await isDone(directory, time)) && predates(directory, time);
}

async function isDone(directory: string, time: number): Promise<boolean> {
  for (const marker of await siblingsOf(directory, 'cleared')) {
    if (marker.time < time) continue;
    if ((await lstat(marker.path).catch(ignoreMissing))?.isFile()) return true;
  }
  return false;
}

/** A directory that was made after the request, as by a restore, holds nothing that it covers. */
async function predates(directory: string, time: number): Promise<boolean> {
  const stats = await lstat(directory).catch(ignoreMissing);
  return stats !== undefined && stats.isDirectory() && stats.birthtimeMs < time + CLOCK_SKEW_MS;
}

function ignoreLostRace(error: unknown): void {
  const codes = ['ENOENT', 'ENOTDIR', 'ENOTEMPTY', 'EEXIST', 'EISDIR'];
  if (!codes.includes(errorCode(error) ?? '')) throw error;
}

/**
 * Deletes the directory's discarded predecessors. Given the time of the request, it keeps those that
 * were written to after its answer, as by a replica that was cut off from the database.
 */
export async function deleteDiscarded(directory: string, clearedAt?: number): Promise<void> {
  for (const { path } of await siblingsOf(directory, 'discarded')) {
    if (clearedAt === undefined || !(await hasLaterData(path, clearedAt))) {
      await deleteTree(path);
    } else {
      logger.warn(
        `A tool wrote to its /data after that was emptied or purged, before this server knew of it. ` +
          `The tool no longer sees those files. They are kept for seven days in ${path}`,
      );
    }
  }
}

function hasLaterData(path: string, clearedAt: number): Promise<boolean> {
  return hasFileChangedAfter(path, clearedAt + ANSWER_DELAY_MS);
}

/** Deletes the entry of that name if it is a marker or a discarded directory that is no longer needed. */
export async function tidyDiscarded(
  root: string,
  name: string,
  clears: ReadonlyMap<string, number>,
): Promise<void> {
  const sibling = parseSibling(root, name);
  if (!sibling) return;
  const { id, kind, time, path } = sibling;
  const clearedAt = clears.get(id);
  const isOld = Date.now() - time > KEEP_UNUSED_MS;
  const isDue =
    kind === 'cleared'
      ? isOld && time < (clearedAt ?? Infinity)
      : isOld || (clearedAt !== undefined && !(await hasLaterData(path, clearedAt)));
  if (isDue) await deleteTree(path);
}
