import { chmod, lstat, mkdir, rmdir } from 'node:fs/promises';
import { Logger } from '@nestjs/common';
import { ignoreMissing } from '../../common/disk';
import { SerialTask } from '../../common/serial-task';
import type { GuestProcess } from '../program';
import { SandboxUnavailableError } from '../sandbox.errors';
import { changeOwner, empty, sizeOf } from './directory-commands';
import { deleteDiscarded, discardOnce } from './discarded-disks';

export type Launch<Guest> = (directory?: string) => Promise<Guest>;

const WATCH_MS = 5000;
const MIN_MEASURE_INTERVAL_MS = 1000;
/** Measuring takes at most about a twentieth of the time, however many files there are. */
const MEASURE_INTERVAL_FACTOR = 20;

const logger = new Logger('Disk');

/** One upload's `/data`, and the guests that have it. */
export class Disk {
  /** The last known size. Absent until the first measurement. */
  bytes?: number;
  /** In bytes, as of the latest call. */
  limit = Infinity;
  /** Present while its guests are being ended and its directory replaced. Never rejects. */
  clearing?: Promise<void>;
  private clearedAt?: number;
  private discardedAt?: number;
  private watch?: NodeJS.Timeout;
  private bytesAtLastCheck = 0;
  private readonly guests = new Set<Promise<GuestProcess>>();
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

  get hasGuests(): boolean {
    return this.guests.size > 0;
  }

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
    const guest = Promise.resolve(this.clearing)
      .then(() => this.prepare(owner))
      .then(() => launch(this.directory));
    this.guests.add(guest);
    this.watch ??= setInterval(() => this.checkGrowth(), WATCH_MS).unref();
    void guest
      .then(({ ended }) => ended.then(() => this.markStale()))
      .catch(() => undefined)
      .then(() => this.guests.delete(guest));
    return guest;
  }

  /** Acts on a request to empty it, made at that time. The old files are deleted in the background. */
  clear(time: number): void {
    this.clearedAt = time;
    this.afterGuestsEnd(() => this.discard()).catch(this.warn);
  }

  /** Resolves once all that `clear` has set out to delete is gone. */
  async finishClearing(): Promise<void> {
    await this.clearing;
    try {
      await this.discard();
    } finally {
      await deleteDiscarded(this.directory);
    }
  }

  async remove(): Promise<void> {
    await this.afterGuestsEnd(() => empty(this.directory));
    await rmdir(this.directory).catch(ignoreMissing).catch(this.warn);
    await deleteDiscarded(this.directory).catch(this.warn);
  }

  /** Guests end first, or they would go on writing to files that no longer have a name. */
  private afterGuestsEnd(work: () => Promise<void>): Promise<void> {
    const done = Promise.allSettled([this.clearing, this.endGuests()])
      .then(work)
      .finally(() => this.measure());
    const clearing = Promise.allSettled([done]).then(() => {
      if (this.clearing === clearing) this.clearing = undefined;
    });
    this.clearing = clearing;
    return done;
  }

  private async discard(): Promise<void> {
    const time = this.clearedAt;
    if (time === undefined || time === this.discardedAt) return;
    try {
      await discardOnce(this.directory, time);
      this.discardedAt = time;
    } finally {
      // Also after a failure, as on a full disk, where this makes room for the next attempt.
      deleteDiscarded(this.directory, time).catch(this.warn);
    }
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
      await this.discard();
      await mkdir(this.directory, { recursive: true, mode: 0o700 });
      const stats = await lstat(this.directory);
      if (!stats.isDirectory()) throw new Error(`${this.directory} is not a directory`);
      // bwrap enters it before it becomes the owner. The parent keeps the host's other users out.
      await chmod(this.directory, 0o755);
      if (owner !== undefined && stats.uid !== owner) await changeOwner(this.directory, owner);
    } catch (error) {
      throw new SandboxUnavailableError(`Could not prepare /data: ${(error as Error).message}`);
    }
  }

  private readonly warn = (error: Error): void =>
    logger.warn(`Could not empty ${this.directory}: ${error.message}`);
}
