import { chmod, lstat, mkdir } from 'node:fs/promises';
import { Logger } from '@nestjs/common';
import type { GuestProcess } from '../backends/sandbox-backend';
import { SandboxUnavailableError } from '../sandbox.errors';
import { empty, giveTo, sizeOf } from './directory-tree';
import { Gauge } from './gauge';

export type Launch = (directory: string) => Promise<GuestProcess>;

const WATCH_MS = 5000;

const logger = new Logger('Disk');

/** One upload's `/data`, and the guests that have it. */
export class Disk {
  readonly gauge: Gauge = new Gauge(() =>
    sizeOf(this.directory).catch((error: Error) => {
      logger.warn(`Could not measure ${this.directory}: ${error.message}`);
      return this.gauge.bytes ?? 0;
    }),
  );
  /** In bytes, as of the latest call. */
  limit = Infinity;
  private watch?: NodeJS.Timeout;
  private bytesAtLastLook = 0;
  private readonly guests = new Set<Promise<GuestProcess>>();
  private clearing: Promise<unknown> = Promise.resolve();

  constructor(readonly directory: string) {}

  lend(launch: Launch, owner?: number): Promise<GuestProcess> {
    const guest = this.clearing.then(() => this.prepare(owner)).then(() => launch(this.directory));
    this.guests.add(guest);
    this.watch ??= setInterval(() => this.look(), WATCH_MS).unref();
    void guest
      .then(({ ended }) => ended.then(() => this.gauge.markStale()))
      .catch(() => undefined)
      .then(() => this.guests.delete(guest));
    return guest;
  }

  /** Guests end first, or they would go on writing to files that no longer have a name. */
  clear(): Promise<void> {
    const cleared = Promise.allSettled([this.clearing, this.endGuests()])
      .then(() => empty(this.directory))
      .finally(() => this.gauge.read());
    this.clearing = cleared.catch(() => undefined);
    return cleared;
  }

  /** Refusing calls would not stop a thread that goes on writing after its call. */
  private look(): void {
    if (this.guests.size === 0) {
      clearInterval(this.watch);
      this.watch = undefined;
    }
    const { bytes = 0 } = this.gauge;
    if (this.bytesAtLastLook > this.limit && bytes > this.bytesAtLastLook) {
      logger.warn(`${this.directory} is past its limit and still grows, so its workers are ended`);
      void this.endGuests();
    }
    this.bytesAtLastLook = bytes;
    this.gauge.markStale();
  }

  private endGuests(): Promise<unknown> {
    const endings = [...this.guests].map(async (launch) => {
      const guest = await launch;
      guest.kill();
      await guest.ended;
    });
    return Promise.allSettled(endings);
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
