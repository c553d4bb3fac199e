import { readdir, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import { ignoreMissing } from '../../common/disk';
import { within } from '../../common/within';
import { quoteLimit } from '../../config/limit';
import { formatBytes } from '../../config/parsers';
import { Settings } from '../../config/settings';
import type { GuestProcess, ProgramOptions } from '../program';
import { KEEP_UNUSED_MS, tidyDiscarded } from './discarded-disks';
import { Disk, type Launch } from './disk';

const DISK_ID = /^[\da-f]+$/;
/**
 * A marker file beside the disk, out of the tool's reach. Its modification time is when the disk
 * became unused.
 */
const UNUSED = '.unused';
const MAX_HOLD_MS = 2000;

const logger = new Logger('Disk');

/** Manages each upload's persistent `/data`, and enforces its size limit. */
@Injectable()
export class DisksService {
  private readonly root: string;
  private readonly disks = new Map<string, Disk>();
  private clears: ReadonlyMap<string, number> = new Map();
  private hold?: Promise<void>;
  private tidying = Promise.resolve();

  constructor(private readonly settings: Settings) {
    this.root = join(settings.paths.data, 'disks');
  }

  /** Launches a guest with its `/data` directory, if it has one, after making `owner` its owner. */
  attach<Guest extends GuestProcess>(
    diskId: string | undefined,
    launch: Launch<Guest>,
    owner?: number,
  ): Promise<Guest> {
    return diskId === undefined ? launch() : this.disk(diskId).attach(launch, owner);
  }

  /** Bytes, measured now; `Infinity` where the tool has made a part of it unreadable. */
  async usage(diskId: string): Promise<number> {
    const disk = this.disk(diskId);
    await this.hold;
    await disk.clearing;
    return disk.measure();
  }

  /** Takes the time at which each disk was last emptied, on any server, and acts on those that are new. */
  noteClears(clears: ReadonlyMap<string, number>): void {
    const changed = new Map([...clears].filter(([id, time]) => time > (this.clears.get(id) ?? 0)));
    this.clears = clears;
    if (changed.size === 0) return;
    for (const [id, time] of changed) this.disks.get(id)?.clear(time);
    this.inBackground(async () => {
      for (const name of (await readdir(this.root).catch(ignoreMissing)) ?? []) {
        const [id = name] = name.split('.');
        if (changed.has(id)) await this.disk(id).clearing;
      }
    });
  }

  /** Keeps calls from starting while the clears are read, so that none writes to a disk that is to go. */
  holdCallsDuring(reading: Promise<void>): Promise<void> {
    const hold = within(MAX_HOLD_MS, reading).then(() => {
      if (this.hold === hold) this.hold = undefined;
    });
    this.hold = hold;
    return reading;
  }

  /** For the server that took the request: resolves once the workers have ended and the files are gone. */
  clear(diskId: string, time: number): Promise<void> {
    const latest = Math.max(time, this.clears.get(diskId) ?? 0);
    this.noteClears(new Map(this.clears).set(diskId, latest));
    return this.disk(diskId).finishClearing();
  }

  /** Ends the workers of a disk that is not needed again, and deletes it. */
  async remove(diskId: string): Promise<void> {
    await this.disk(diskId).remove();
    this.disks.delete(diskId);
  }

  /** Says why the upload may not be called, if it may not. A disk known to have room is not measured. */
  async refusal({ name, diskId, policy }: ProgramOptions): Promise<string | undefined> {
    if (diskId === undefined) return undefined;
    const disk = this.disk(diskId);
    if (this.hold) await this.hold;
    if (disk.clearing) await disk.clearing;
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
    return `The /data of "${name}" ${problem} empty it in the console, or with DELETE /api/v1/tools/${name}/data`;
  }

  /** Call after each call, which may have written to the disk. */
  noteUse({ diskId }: ProgramOptions): void {
    if (diskId !== undefined) this.disks.get(diskId)?.markStale();
  }

  /** Deletes the disks that have not been among the live ones for seven days. Never rejects. */
  keepOnly(liveDiskIds: Iterable<string>): Promise<void> {
    const live = new Set(liveDiskIds);
    this.inBackground(() => this.tidy(live));
    return this.tidying;
  }

  private inBackground(work: () => Promise<void>): void {
    this.tidying = this.tidying.then(work).catch(this.warn);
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
    for (const name of names) await tidyDiscarded(this.root, name, this.clears).catch(this.warn);
    for (const [id, { hasGuests }] of this.disks) {
      if (!live.has(id) && !names.has(id) && !hasGuests) this.disks.delete(id);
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
    if (!DISK_ID.test(diskId))
      throw new Error(`A disk's id must be hexadecimal, but is "${diskId}".`);
    this.disks.set(diskId, (disk = new Disk(join(this.root, diskId))));
    const clearedAt = this.clears.get(diskId);
    if (clearedAt !== undefined) disk.clear(clearedAt);
    return disk;
  }

  private readonly warn = (error: Error): void =>
    logger.warn(`Could not tidy ${this.root}: ${error.message}`);
}
