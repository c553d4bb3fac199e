import { randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { readdir, rm, stat, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import {
  Injectable,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
} from '@nestjs/common';
import { attempt } from '../common/attempt';
import { errorCode } from '../common/disk';
import { MINUTE_MS } from '../common/durations';
import { sha256 } from '../common/sha256';
import { Settings } from '../config/settings';

const ABANDONED_MS = 10 * MINUTE_MS;

/**
 * This process's directory in `data/files/`. Several servers may share a home, so each has its own,
 * and deletes those of servers that were killed.
 */
@Injectable()
export class FilesDirectory implements OnApplicationBootstrap, OnApplicationShutdown {
  /** Made on first use. */
  readonly path: string;
  private readonly parent: string;
  private readonly machine = machineId();
  private readonly timer = setInterval(() => void this.sweep(), MINUTE_MS).unref();

  constructor({ paths }: Settings) {
    this.parent = join(paths.data, 'files');
    const name = [this.machine, process.pid, randomBytes(4).toString('hex')].join('-');
    this.path = join(this.parent, name);
  }

  onApplicationBootstrap(): void {
    void this.sweep();
  }

  async onApplicationShutdown(): Promise<void> {
    clearInterval(this.timer);
    await rm(this.path, { recursive: true, force: true }).catch(() => undefined);
  }

  private async sweep(): Promise<void> {
    await utimes(this.path, new Date(), new Date()).catch(() => undefined);
    const names = await readdir(this.parent).catch(() => []);
    await Promise.allSettled(
      names.map(async (name) => {
        if (await this.isAbandoned(name)) await rm(join(this.parent, name), { recursive: true });
      }),
    );
  }

  /**
   * A server whose process is not visible from here, as in another container, signals that it is
   * alive by touching its directory.
   */
  private async isAbandoned(name: string): Promise<boolean> {
    const path = join(this.parent, name);
    const [machine, pid] = name.split('-');
    if (path === this.path) return false;
    if (machine === this.machine) return Number(pid) === process.pid || !isRunning(Number(pid));
    return Date.now() - (await stat(path)).mtimeMs > ABANDONED_MS;
  }
}

/** Identifies the PID namespace and boot: processes with the same id can compare pids. */
function machineId(): string {
  const boot = attempt(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'));
  const namespace = attempt(() => readlinkSync('/proc/self/ns/pid'));
  return sha256([hostname(), boot, namespace].join()).slice(0, 12);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}
