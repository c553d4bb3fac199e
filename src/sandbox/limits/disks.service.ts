import { readdir, rm, rmdir, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import { ignoreMissing } from '../../common/disk';
import { DAY_MS } from '../../common/durations';
import { quoteLimit } from '../../config/limit';
import { formatBytes } from '../../config/parsers';
import { Settings } from '../../config/settings';
import type { GuestProcess, ProgramOptions } from '../program';
import { Disk, type Launch } from './disk';

const DISK_ID = /^[\da-f]+$/;
/** A file beside the disk, out of its tool's reach, whose time says since when it is unused. */
const UNUSED = '.unused';
const KEEP_UNUSED_MS = 7 * DAY_MS;

/** Keeps each upload's durable `/data`, and holds it to its size. */
@Injectable()
export class DisksService {
  private readonly logger = new Logger(DisksService.name);
  private readonly root: string;
  private readonly disks = new Map<string, Disk>();
  private tidying = Promise.resolve();

  constructor(private readonly settings: Settings) {
    this.root = join(settings.paths.data, 'disks');
  }

  /** Launches a guest with its `/data` directory, if it has one, which `owner` is made to own. */
  attach(diskId: string | undefined, launch: Launch, owner?: number): Promise<GuestProcess> {
    return diskId === undefined ? launch() : this.disk(diskId).attach(launch, owner);
  }

  /** Bytes, measured now; `Infinity` where the tool has made a part of it unreadable. */
  usage(diskId: string): Promise<number> {
    return this.disk(diskId).measure();
  }

  /** Ends the workers that have the disk, and deletes all that it holds. */
  clear(diskId: string): Promise<void> {
    return this.disk(diskId).clear();
  }

  /** The same for a disk that is not needed again, of which nothing then remains. */
  async remove(diskId: string): Promise<void> {
    const disk = this.disk(diskId);
    await disk.clear();
    await rmdir(disk.directory).catch(ignoreMissing).catch(this.warn);
    this.disks.delete(diskId);
  }

  /** Says why the upload may not be called, if it may not. A disk known to have room is not measured. */
  async refusal({ name, diskId, policy }: ProgramOptions): Promise<string | undefined> {
    if (diskId === undefined) return undefined;
    const disk = this.disk(diskId);
    disk.limit = policy.disk ?? this.settings.limits.diskBytes;
    if ((disk.bytes ?? Infinity) <= disk.limit) return undefined;
    const bytes = await disk.measure();
    if (bytes <= disk.limit) return undefined;
    const limit =
      policy.disk === undefined
        ? quoteLimit(this.settings.limits, 'diskBytes')
        : `the policy's disk, ${formatBytes(policy.disk)}`;
    const problem = Number.isFinite(bytes)
      ? `holds ${formatBytes(bytes)}, more than it may (${limit}). An admin can raise "disk" in ` +
        "the upload's policy, or"
      : 'has a directory that cannot be read, so its size is unknown. An admin can';
    return `The /data of "${name}" ${problem} empty it: DELETE /api/v1/tools/${name}/data`;
  }

  /** Call after each call, which may have written to the disk. */
  noteUse({ diskId }: ProgramOptions): void {
    if (diskId !== undefined) this.disks.get(diskId)?.markStale();
  }

  /** Deletes the disks that have not been among the live ones for seven days. Never rejects. */
  keepOnly(liveDiskIds: Iterable<string>): Promise<void> {
    const live = new Set(liveDiskIds);
    return (this.tidying = this.tidying.then(() => this.tidy(live)).catch(this.warn));
  }

  private async tidy(live: ReadonlySet<string>): Promise<void> {
    const names = new Set(await readdir(this.root).catch(ignoreMissing));
    for (const id of [...names].filter((name) => DISK_ID.test(name))) {
      const mark = join(this.root, id + UNUSED);
      const isMarked = names.has(id + UNUSED);
      if (live.has(id)) {
        if (isMarked) await rm(mark, { force: true }).catch(this.warn);
      } else {
        await (isMarked ? this.removeIfDue(id, mark) : writeFile(mark, '')).catch(this.warn);
      }
    }
  }

  private async removeIfDue(diskId: string, mark: string): Promise<void> {
    if (Date.now() - (await stat(mark)).mtimeMs < KEEP_UNUSED_MS) return;
    await this.remove(diskId);
    await rm(mark);
  }

  private disk(diskId: string): Disk {
    let disk = this.disks.get(diskId);
    if (disk) return disk;
    if (!DISK_ID.test(diskId)) throw new Error(`A disk's id is hexadecimal, unlike "${diskId}".`);
    this.disks.set(diskId, (disk = new Disk(join(this.root, diskId))));
    return disk;
  }

  private readonly warn = (error: Error): void =>
    this.logger.warn(`Could not tidy ${this.root}: ${error.message}`);
}
