import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import { ignoreMissing } from '../../common/disk';
import { DAY_MS } from '../../common/durations';
import { Settings } from '../../config/settings';
import { LoadError } from '../sandbox.errors';
import { markUsed, unusedMs } from './directory-cache';
import { EnvironmentsService, PINS_FILE } from './environments.service';
import { cacheEntriesOf, parseLock } from './node/package-lock';
import { splitPython } from './python-version';

/** A digest, or an earlier release's temporary name for one. Other files are not ours, and are left alone. */
const ENTRY = /^([\da-f]{16}){1,2}(\.\w{6})?$/;

type Pins = readonly string[];

/**
 * Deletes cache entries that no process has used for `MCP_BOX_CACHE_DAYS`.
 *
 * Each server renews the entries of its current upload versions once they reach half that age, so
 * an entry is deleted between half and all of that time after its last use. The margin is at least
 * twelve hours, which outlasts a call that a replaced version is still running. Earlier versions
 * and removed uploads renew nothing.
 */
@Injectable()
export class CacheCollector {
  private readonly logger = new Logger('Cache');
  private readonly root: string;
  private readonly keptMs: number;

  constructor(
    settings: Settings,
    private readonly environments: EnvironmentsService,
  ) {
    this.root = settings.paths.cache;
    this.keptMs = settings.general.cacheDays * DAY_MS;
  }

  /** `needed` has the lock of each stored upload. Never rejects. */
  async collect(needed: readonly { pins: Pins; lockfile?: string }[]): Promise<void> {
    try {
      // A Node server's supervisor runs in the Python environment that has no packages.
      await this.renew(needed.map(({ pins, lockfile }) => (this.renewNode(lockfile) ? [] : pins)));
      await this.removeUnused();
    } catch (error) {
      this.logger.warn(`Could not clear up ${this.root}: ${(error as Error).message}`);
    }
  }

  /**
   * Returns whether the lockfile was a package-lock. In a project's lockfile, it follows the
   * language's name.
   */
  private renewNode(lockfile = ''): boolean {
    const lock = parseLock(lockfile.replace(/^node\n/, ''));
    for (const entry of lock ? Object.values(cacheEntriesOf(lock)) : [])
      markUsed(join(this.root, entry));
    return lock !== undefined;
  }

  private async renew(needed: readonly Pins[]): Promise<void> {
    const resolutions = new Set(needed.map((pins) => splitPython(pins).packages.join('\n')));
    const ageing = async (kind: string): Promise<string[]> =>
      (await this.entries(kind)).filter((path) => unusedMs(path) > this.keptMs / 2);

    for (const guest of this.environments.guests.values()) markUsed(guest);
    for (const path of await ageing('resolutions')) {
      const pins = await readFile(join(path, PINS_FILE), 'utf8').catch(ignoreMissing);
      if (pins !== undefined && resolutions.has(pins)) markUsed(path);
    }
    // Finding our environments requires running Python, so skip that if none needs renewing.
    if ((await ageing('environments')).length === 0) return;
    for (const pins of new Map(needed.map((each) => [each.join('\n'), each])).values()) {
      await this.environments.pathOf(pins).then(markUsed, (error: unknown) => {
        // Damaged pins have no environment.
        if (!(error instanceof LoadError)) throw error;
      });
    }
  }

  private async removeUnused(): Promise<void> {
    const { cache } = this.environments;
    // Nothing is awaited between the check and the rename, since another process may start using the entry.
    const discard = (path: string): boolean => unusedMs(path) > this.keptMs && cache.discard(path);
    const removed = (await this.entries('environments')).filter(discard).length;
    for (const kind of ['resolutions', 'wheels', 'guest', 'uv', 'projects', 'node'])
      (await this.entries(kind)).forEach(discard);
    const isInstalling = await cache.tidy();
    if (removed > 0) this.logger.log(`Deleted unused Python environments: ${removed}`);
    if (isInstalling) return;

    if (discard(join(this.root, 'npm'))) await cache.tidy();
    // Environments are hard links into uv's cache, so their space is free only once that goes too.
    const downloads = join(this.root, 'downloads');
    if (removed > 0 ? cache.discard(downloads) : discard(downloads)) await cache.tidy();
  }

  private async entries(kind: string): Promise<string[]> {
    const names = (await readdir(join(this.root, kind)).catch(ignoreMissing)) ?? [];
    return names.filter((name) => ENTRY.test(name)).map((name) => join(this.root, kind, name));
  }
}
