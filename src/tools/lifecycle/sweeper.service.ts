import {
  Injectable,
  Logger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import { DAY_MS, HOUR_MS } from '../../common/durations';
import { CacheCollector } from '../../sandbox/environments/cache-collector.service';
import { DisksService } from '../../sandbox/limits/disks.service';
import { ArchivesRepository } from '../../storage/archives/archives.repository';
import { Store } from '../../storage/store';
import { DataClearsRepository } from '../../storage/uploads/data-clears.repository';
import { UploadsRepository } from '../../storage/uploads/uploads.repository';
import { ArchivesService } from '../sources/project/archives.service';

const FIRST_SWEEP_MS = 1000;

/** Deletes the data of removed uploads once their retention period is over. */
@Injectable()
export class SweeperService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly logger = new Logger('Uploads');
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly store: Store,
    private readonly uploads: UploadsRepository,
    private readonly archives: ArchivesRepository,
    private readonly projects: ArchivesService,
    private readonly disks: DisksService,
    private readonly clears: DataClearsRepository,
    private readonly cache: CacheCollector,
  ) {}

  onApplicationBootstrap(): void {
    this.schedule(FIRST_SWEEP_MS);
  }

  onModuleDestroy(): void {
    clearTimeout(this.timer);
  }

  private schedule(delayMs: number): void {
    this.timer = setTimeout(() => {
      this.sweep().catch((error: Error) =>
        this.logger.warn(`Could not delete the data of removed uploads: ${error.message}`),
      );
      this.schedule(HOUR_MS);
    }, delayMs).unref();
  }

  private async sweep(): Promise<void> {
    const uploads = await this.uploads.list();
    const liveIds = new Set(uploads.map(({ metadata }) => metadata.id));
    await this.disks.keepOnly(liveIds);
    for (const { metadata } of uploads) this.projects.markInUse(metadata.source?.archive ?? '');
    await this.cache.collect(uploads.flatMap(({ declaration }) => declaration ?? []));
    // The lock is taken only where there is something to write.
    if (await this.uploads.hasHistoriesToExpire()) {
      await this.store.transaction((tx) => this.uploads.expireHistories(tx));
    }
    const clears = await this.clears.expired(liveIds);
    if (clears.length > 0) await this.store.transaction((tx) => this.clears.delete(clears, tx));
    await this.deleteUnusedArchives();
  }

  /** An archive is sent before the upload that names it, so a new one is left alone for a day. */
  private async deleteUnusedArchives(): Promise<void> {
    const savedBefore = new Date(Date.now() - DAY_MS);
    const old = (await this.archives.list()).filter(({ savedAt }) => savedAt < savedBefore);
    if (old.length === 0) return;
    // Read under the lock, since a version that is moving into the history is briefly in neither place.
    const used = await this.store.transaction((tx) => this.uploads.archivesInUse(tx));
    for (const { hash } of old) if (!used.has(hash)) await this.archives.delete(hash, savedBefore);
  }
}
