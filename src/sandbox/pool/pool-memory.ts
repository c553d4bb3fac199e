import { totalmem } from 'node:os';
import { Injectable } from '@nestjs/common';
import { Settings } from '../../config/settings';
import type { GuestProcess } from '../program';

/** The rest is for the server, its database and the file cache. */
const DEFAULT_SHARE = 0.5;
const BUSY_INTERVAL_MS = 2000;
/** A thread may go on allocating after its call. */
const IDLE_INTERVAL_MS = 30_000;
/** Measuring takes at most about a fifth of a supervisor's time, however many forks it has. */
const PAUSE_FACTOR = 4;

/** The memory of one sandbox: measured from time to time, and estimated in between. */
export class SandboxMemory {
  /** The number of runnable processes. */
  running = 0;
  /** When the latest completed measurement was requested. */
  measuredAt = -Infinity;
  /** The calls running in it, and whether one has ended since that measurement. */
  calls = 0;
  isStale = true;
  private nextAt = 0;

  constructor(
    private readonly guest: GuestProcess,
    readonly owner: string,
    public bytes: number,
  ) {}

  /** Resolves to false where it was not measured: one is under way, or it is too soon. */
  async measure(): Promise<boolean> {
    const began = performance.now();
    if (began < this.nextAt) return false;
    this.nextAt = Infinity;
    this.isStale = false;
    const usage = await this.guest.measure?.();
    if (!usage) return false;
    ({ bytes: this.bytes, running: this.running } = usage);
    this.measuredAt = began;
    this.nextAt = began + PAUSE_FACTOR * Math.min(performance.now() - began, 100);
    return true;
  }
}

/** The memory of all workers. */
@Injectable()
export class PoolMemory {
  readonly limit: number;
  /** Called after each round of measurements. */
  onMeasured = (): void => undefined;
  /** For the workers that are starting. */
  reservedBytes = 0;
  private readonly sandboxes = new Set<SandboxMemory>();
  private timer?: NodeJS.Timeout;

  constructor({ limits }: Settings) {
    const available = Math.min(totalmem(), process.constrainedMemory() || Infinity);
    this.limit = limits.poolMemoryBytes ?? Math.floor(available * DEFAULT_SHARE);
  }

  get bytes(): number {
    let bytes = 0;
    for (const sandbox of this.sandboxes) bytes += sandbox.bytes;
    return bytes;
  }

  /** The most memory that any other owner uses in sandboxes with running calls. */
  largestAtWork(except: string): number {
    const byOwner = new Map<string, number>();
    for (const { owner, calls, bytes } of this.sandboxes) {
      if (calls > 0 && owner !== except) byOwner.set(owner, (byOwner.get(owner) ?? 0) + bytes);
    }
    return Math.max(0, ...byOwner.values());
  }

  /** Counts the guest's sandbox until it has ended. */
  add(guest: GuestProcess, owner: string, estimate: number): SandboxMemory {
    const sandbox = new SandboxMemory(guest, owner, estimate);
    this.sandboxes.add(sandbox);
    this.timer ??= setInterval(() => void this.measureDue(), BUSY_INTERVAL_MS).unref();
    void guest.ended.then(() => {
      this.sandboxes.delete(sandbox);
      if (this.sandboxes.size > 0) return;
      clearInterval(this.timer);
      this.timer = undefined;
    });
    return sandbox;
  }

  private async measureDue(): Promise<void> {
    const staleAt = performance.now() - IDLE_INTERVAL_MS;
    const due = [...this.sandboxes].filter(
      (each) => each.calls > 0 || each.isStale || each.measuredAt < staleAt,
    );
    await Promise.all(due.map((sandbox) => sandbox.measure()));
    this.onMeasured();
  }
}
