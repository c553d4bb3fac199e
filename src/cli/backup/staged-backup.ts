import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import {
  chmod,
  link,
  lstat,
  lutimes,
  mkdir,
  open,
  readdir,
  readFile,
  rmdir,
  symlink,
} from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGunzip } from 'node:zlib';
import type { z } from 'zod';
import { attempt } from '../../common/attempt';
import { errorCode } from '../../common/disk';
import { safeMode } from './disk-entries';
import * as format from './full-format';
import { readTar, type TarEntry } from './tar-stream';

const STAGING = /^\.import-(\d+)$/;
const SINGLE_FILES: string[] = [
  ...[format.MANIFEST, format.STORE, format.SETTINGS, format.END],
  ...[format.ADMIN_KEY, format.ENCRYPTION_KEY],
];
const HOLE = Buffer.alloc(4096);
const CHUNK_BYTES = 256 * 1024;

const run = promisify(execFile);

/**
 * A full backup, unpacked into a private directory so that all of it is checked before anything
 * changes. That directory is among the disks, so a rename puts each of them in place.
 */
export class StagedBackup {
  /** The paths of all but the disks. */
  readonly files: string[] = [];
  readonly disks: string[] = [];
  readonly directory: string;
  /** Those of the disks that this object has made, parents first. */
  private readonly directories = new Map<string, Pick<TarEntry, 'mode' | 'mtime'>>();
  private firstMade?: string;

  constructor(private readonly disksRoot: string) {
    this.directory = join(disksRoot, `.import-${process.pid}`);
  }

  /** Throws where the backup is incomplete, damaged or unsafe. Returns what its export left out. */
  async unpack(input: Readable): Promise<string[]> {
    this.firstMade = await mkdir(this.disksRoot, { recursive: true, mode: 0o700 });
    await this.removeAbandoned();
    await mkdir(join(this.directory, 'disks'), { recursive: true, mode: 0o700 });
    let count = 0;
    let last;
    try {
      const tar = pipeline(input, createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined);
      for await (const entry of readTar(tar)) {
        if (count++ === 0) await this.addManifest(entry);
        else await this.add(entry);
        last = entry.path;
      }
    } catch (cause) {
      throw explained(cause, count);
    }
    const end = last === format.END ? await this.json(format.END, format.endSchema) : undefined;
    if (end?.entries !== count - 1 || !this.files.includes(format.STORE)) {
      throw new Error(
        'it is incomplete: its last entry, which counts the others, is missing or wrong',
      );
    }
    await this.finishDirectories();
    // One wait for the disk instead of one for each file. Not every system's sync has this option.
    if (this.disks.length > 0) await run('sync', ['-f', this.directory]).catch(() => undefined);
    return end.left_out;
  }

  read(path: string): Promise<Buffer> {
    return readFile(join(this.directory, path));
  }

  async json<Value>(path: string, schema: z.ZodType<Value>): Promise<Value> {
    const text = this.files.includes(path) ? String(await this.read(path)) : '';
    const { data } = schema.safeParse(attempt((): unknown => JSON.parse(text)));
    if (data !== undefined) return data;
    throw new Error(`its ${path} is missing or damaged`);
  }

  /** Also removes the parents that `unpack` made, where they are still empty. */
  async remove(): Promise<void> {
    await removeTree(this.directory);
    const { firstMade } = this;
    if (firstMade === undefined) return;
    for (let made = this.disksRoot; made.length >= firstMade.length; made = dirname(made))
      await rmdir(made).catch(() => undefined);
  }

  private async addManifest(entry: TarEntry): Promise<void> {
    if (entry.path !== format.MANIFEST) throw new Error(NOT_A_BACKUP);
    await this.add(entry);
    const version = (await this.json(format.MANIFEST, format.manifestSchema)).mcp_box_full_backup;
    if (version !== format.FULL_FORMAT)
      throw new Error(`it has format ${version}, which needs a later MCP Box`);
  }

  private async add(entry: TarEntry): Promise<void> {
    const path = entry.type === 'Directory' ? entry.path.replace(/\/$/, '') : entry.path;
    const location = this.locate(path);
    try {
      if (path.startsWith('disks/')) return await this.addToDisk({ ...entry, path }, location);
      const isKnown =
        SINGLE_FILES.includes(path) ||
        [format.PROJECT, format.JOB, format.SSH_FILE].some((pattern) => pattern.test(path));
      if (!isKnown || entry.type !== 'File') throw unsafe(path, 'does not belong in a backup');
      // Links exist only within the disks, so none is on this path.
      const file = join(this.directory, path);
      await mkdir(dirname(file), { recursive: true });
      await writeSparse(file, entry.body, 0o600);
      this.files.push(path);
    } catch (error) {
      throw errorCode(error) === 'EEXIST' ? unsafe(path, 'is there twice') : error;
    }
  }

  /** Every entry is new, and lies in a directory that was made here, so nothing is written through a link. */
  private async addToDisk(entry: TarEntry, location: Buffer): Promise<void> {
    const { path, type, mtime, linkpath = '' } = entry;
    const [, disk = '', ...inside] = path.split('/');
    if (inside.length === 0) {
      if (type !== 'Directory' || !format.DISK.test(disk))
        throw unsafe(path, "is not the directory of an upload's /data");
      this.disks.push(disk);
    } else if (!this.directories.has(posix.dirname(path))) {
      throw unsafe(path, 'is not in a directory of the backup');
    }

    const mode = safeMode(type, entry.mode);
    if (type === 'Directory') {
      await mkdir(location, 0o700);
      // A directory can be moved to another parent only while it is writable.
      this.directories.set(path, { mode: inside.length === 0 ? mode | 0o700 : mode, mtime });
    } else if (type === 'Link') {
      const isInDisk =
        linkpath.startsWith(`disks/${disk}/`) && this.directories.has(posix.dirname(linkpath));
      const target = isInDisk && (await lstat(this.locate(linkpath)).catch(() => undefined));
      if (!target || !target.isFile()) throw unsafe(path, 'is a hard link to no file of its /data');
      await link(this.locate(linkpath), location);
    } else {
      if (type === 'File') await writeSparse(location, entry.body, mode);
      else await symlink(format.decodeName(linkpath), location);
      await lutimes(location, mtime, mtime);
    }
  }

  private locate(path: string): Buffer {
    const names = path.split('/').map(format.decodeName);
    if (names.some((name) => /^\.{0,2}$|[/\0]/.test(name.toString('latin1'))))
      throw unsafe(path, 'leads out of the backup');
    const parts = names.flatMap((name) => [Buffer.from('/'), name]);
    return Buffer.concat([Buffer.from(this.directory), ...parts]);
  }

  /** Last, and children first, since a directory may be read-only. */
  private async finishDirectories(): Promise<void> {
    for (const [path, { mode, mtime }] of [...this.directories].reverse()) {
      await lutimes(this.locate(path), mtime, mtime);
      await chmod(this.locate(path), mode);
    }
  }

  /** An import that was killed has left its directory. */
  private async removeAbandoned(): Promise<void> {
    for (const name of await readdir(this.disksRoot)) {
      const pid = Number(STAGING.exec(name)?.[1]);
      if (pid && (pid === process.pid || !attempt(() => process.kill(pid, 0))))
        await removeTree(join(this.disksRoot, name));
    }
  }
}

const NOT_A_BACKUP = 'it is compressed, but is not a full backup of MCP Box';

function unsafe(path: string, problem: string): Error {
  return new Error(`it is unsafe: ${JSON.stringify(path.slice(0, 200))} ${problem}`);
}

function explained(cause: unknown, entriesRead: number): unknown {
  const code = errorCode(cause);
  if (code === 'Z_BUF_ERROR') return new Error('it is incomplete', { cause });
  if (code === 'Z_DATA_ERROR') return new Error('it is damaged', { cause });
  return code === undefined && entriesRead === 0 ? new Error(NOT_A_BACKUP, { cause }) : cause;
}

/** Leaves holes for blocks of zeros, so that a sparse file takes no more of its quota than it did. */
async function writeSparse(
  location: string | Buffer,
  body: TarEntry['body'],
  mode: number,
): Promise<void> {
  const file = await open(location, 'wx', 0o600);
  try {
    let size = 0;
    for await (const chunk of body) {
      for (const [start, end] of dataRanges(chunk)) {
        for (let at = start; at < end;)
          at += (await file.write(chunk, at, end - at, size + at)).bytesWritten;
      }
      size += chunk.length;
    }
    await file.truncate(size);
    await file.chmod(mode);
  } finally {
    await file.close();
  }
}

function dataRanges(chunk: Buffer): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  for (let start = 0; start < chunk.length; start += HOLE.length) {
    const end = Math.min(start + HOLE.length, chunk.length);
    if (chunk.compare(HOLE, 0, end - start, start, end) === 0) continue;
    const last = ranges.at(-1);
    if (last?.[1] === start) last[1] = end;
    else ranges.push([start, end]);
  }
  return ranges;
}

/** A directory of a tool's may be read-only. Neither program follows a link that it comes across. */
async function removeTree(directory: string): Promise<void> {
  if (!existsSync(directory)) return;
  await run('chmod', ['-R', 'u+rwX', directory]);
  await run('rm', ['-rf', directory]);
}
