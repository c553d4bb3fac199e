import { chmod, lstat, mkdir } from 'node:fs/promises';
import { Logger } from '@nestjs/common';
import { SerialTask } from '../../common/serial-task';
import type { GuestProcess } from '../program';
import { SandboxUnavailableError } from '../sandbox.errors';
import { empty, giveTo, sizeOf } from './directory-tree';

export type Launch = (directory?: string) => Promise<GuestProcess>;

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

  attach(launch: Launch, owner?: number): Promise<GuestProcess> {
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
      logger.warn(`${this.directory} is past its limit and still grows, so its workers are ended`);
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
      if (owner !== undefined && stats.uid !== owner) await giveTo(owner, this.directory);
    } catch (error) {
      throw new SandboxUnavailableError(`Could not prepare /data: ${(error as Error).message}`);
    }
  }
}
