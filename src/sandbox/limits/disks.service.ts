import { execFile } from 'node:child_process';
import {
  chmod,
  lstat,
  mkdir,
  opendir,
  readdir,
  rm,
  rmdir,
  stat,
  writeFile,
} from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Injectable, Logger } from '@nestjs/common';
import { ignoreMissing } from '../../common/disk';
import { DAY_MS } from '../../common/durations';
import { SerialTask } from '../../common/serial-task';
import { quoteLimit } from '../../config/limit';
import { formatBytes } from '../../config/parsers';
import { Settings } from '../../config/settings';
import { SYSTEM_PATH } from '../environments/processes';
import type { GuestProcess, ProgramOptions } from '../program';
import { SandboxUnavailableError } from '../sandbox.errors';

const DISK_ID = /^[\da-f]+$/;
/**
 * A marker file beside the disk, out of the tool's reach. Its modification time is when the disk
 * became unused.
 */
const UNUSED = '.unused';
const KEEP_UNUSED_MS = 7 * DAY_MS;

type Launch<Guest> = (directory?: string) => Promise<Guest>;

const WATCH_MS = 5000;
const MIN_MEASURE_INTERVAL_MS = 1000;
/** Measuring takes at most about a twentieth of the time, however many files there are. */
const MEASURE_INTERVAL_FACTOR = 20;

const logger = new Logger('Disk');

/** Manages each upload's persistent `/data`, and enforces its size limit. */
@Injectable()
export class DisksService {
  private readonly root: string;
  private readonly disks = new Map<string, Disk>();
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
  usage(diskId: string): Promise<number> {
    return this.disk(diskId).measure();
  }

  /** Ends the workers that have the disk, and deletes all that it holds. */
  clear(diskId: string): Promise<void> {
    return this.disk(diskId).clear();
  }

  /** Like `clear`, but also removes the directory itself. */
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
    if (!DISK_ID.test(diskId))
      throw new Error(`A disk's id must be hexadecimal, but is "${diskId}".`);
    this.disks.set(diskId, (disk = new Disk(join(this.root, diskId))));
    return disk;
  }

  private readonly warn = (error: Error): void =>
    logger.warn(`Could not tidy ${this.root}: ${error.message}`);
}

/** One upload's `/data`, and the guests that have it. */
class Disk {
  /** The last known size. Absent until the first measurement. */
  bytes?: number;
  /** In bytes, as of the latest call. */
  limit = Infinity;
  private watch?: NodeJS.Timeout;
  private bytesAtLastCheck = 0;
  private readonly guests = new Set<Promise<GuestProcess>>();
  private clearing: Promise<unknown> = Promise.resolve();
  private nextMeasureAt = 0;
  private measureTimer?: NodeJS.Timeout;
  private readonly measuring = new SerialTask(async () => {
    const start = performance.now();
    this.nextMeasureAt = start + MIN_MEASURE_INTERVAL_MS;
    this.bytes = await sizeOf(this.directory).catch((error: Error) => {
      logger.warn(`Could not measure ${this.directory}: ${error.message}`);
      return this.bytes ?? 0;
    });
    const interval = MEASURE_INTERVAL_FACTOR * (performance.now() - start);
    this.nextMeasureAt = Math.max(this.nextMeasureAt, start + interval);
  });

  constructor(readonly directory: string) {}

  async measure(): Promise<number> {
    await this.measuring.run();
    return this.bytes as number;
  }

  /** Schedules a measurement, for as soon as the interval allows. */
  markStale(): void {
    const delay = Math.max(0, this.nextMeasureAt - performance.now());
    this.measureTimer ??= setTimeout(() => {
      this.measureTimer = undefined;
      void this.measure();
    }, delay).unref();
  }

  attach<Guest extends GuestProcess>(launch: Launch<Guest>, owner?: number): Promise<Guest> {
    const guest = this.clearing.then(() => this.prepare(owner)).then(() => launch(this.directory));
    this.guests.add(guest);
    this.watch ??= setInterval(() => this.checkGrowth(), WATCH_MS).unref();
    void guest
      .then(({ ended }) => ended.then(() => this.markStale()))
      .catch(() => undefined)
      .then(() => this.guests.delete(guest));
    return guest;
  }

  /** Guests end first, or they would go on writing to files that no longer have a name. */
  clear(): Promise<void> {
    const cleared = Promise.allSettled([this.clearing, this.endGuests()])
      .then(() => empty(this.directory))
      .finally(() => this.measure());
    this.clearing = cleared.catch(() => undefined);
    return cleared;
  }

  /** Refusing calls would not stop a thread that goes on writing after its call. */
  private checkGrowth(): void {
    if (this.guests.size === 0) {
      clearInterval(this.watch);
      this.watch = undefined;
    }
    const { bytes = 0 } = this;
    if (this.bytesAtLastCheck > this.limit && bytes > this.bytesAtLastCheck) {
      logger.warn(
        `${this.directory} is over its limit and still growing, so its workers are being stopped`,
      );
      void this.endGuests();
    }
    this.bytesAtLastCheck = bytes;
    this.markStale();
  }

  private endGuests(): Promise<unknown> {
    const exits = [...this.guests].map(async (launch) => {
      const guest = await launch;
      guest.kill();
      await guest.ended;
    });
    return Promise.allSettled(exits);
  }

  private async prepare(owner?: number): Promise<void> {
    try {
      await mkdir(this.directory, { recursive: true, mode: 0o700 });
      const stats = await lstat(this.directory);
      if (!stats.isDirectory()) throw new Error(`${this.directory} is not a directory`);
      // bwrap enters it before it becomes the owner. The parent keeps the host's other users out.
      await chmod(this.directory, 0o755);
      if (owner !== undefined && stats.uid !== owner) {
        await run('chown', '-RhP', `${owner}:${owner}`, this.directory);
      }
    } catch (error) {
      throw new SandboxUnavailableError(`Could not prepare /data: ${(error as Error).message}`);
    }
  }
}

// A tool can swap a directory for a link during a walk, or nest deeper than a path may be long.
// Node walks by path. The system's programs walk by descriptor, and so are safe from both.

const OPTIONS = { env: { PATH: SYSTEM_PATH, LC_ALL: 'C' }, maxBuffer: 64 * 1024 * 1024 };

interface Output {
  readonly stdout?: string;
  readonly stderr?: string;
}

const run = (program: string, ...args: string[]): Promise<Output> =>
  promisify(execFile)(program, args, OPTIONS);

/** The space that a directory takes, or `Infinity` where a part of it cannot be read. */
async function sizeOf(directory: string): Promise<number> {
  if (await isEmpty(directory)) return 0;
  // du also fails if a file is deleted while it runs, but its total is still usable.
  const { stdout, stderr } = await run('du', '-skxP', directory).catch((error: Output) => error);
  if (stderr?.includes('Permission denied')) return Infinity;
  const kibibytes = parseInt(stdout ?? '', 10);
  if (Number.isNaN(kibibytes)) throw new Error(`du gave no size for ${directory}: ${stderr}`);
  return kibibytes * 1024;
}

async function empty(directory: string): Promise<void> {
  if (await isEmpty(directory)) return;
  const remove = (): Promise<Output> => run('find', directory, '-mindepth', '1', '-delete');
  await remove().catch(async () => {
    await run('chmod', '-R', 'u+rwX', directory);
    await remove();
  });
}

async function isEmpty(directory: string): Promise<boolean> {
  // One that cannot be opened is left to the programs, which say why.
  const entries = await opendir(directory)
    .catch(ignoreMissing)
    .catch(() => null);
  if (!entries) return entries === undefined;
  return (await entries.read().finally(() => entries.close())) === null;
}
