import {
  Injectable,
  Logger,
  type OnApplicationBootstrap,
  type OnModuleDestroy,
} from '@nestjs/common';
import { HOUR_MS } from '../../common/durations';
import { CacheCollector } from '../../sandbox/backends/cache-collector.service';
import { DisksService } from '../../sandbox/disk/disks.service';
import {
  type RecordChange,
  type RecordReader,
  Store,
  type StoreContents,
} from '../../storage/store';
import { hasExpired, readArchive } from './history';
import { pairId, withProfile } from './profile';

const FIRST_SWEEP_MS = 1000;
const SWEEP_MS = HOUR_MS;

/** Deletes what removed uploads have left behind, once their time is over. */
@Injectable()
export class SweeperService implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly logger = new Logger('Uploads');
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly store: Store,
    private readonly disks: DisksService,
    private readonly cache: CacheCollector,
  ) {}

  onApplicationBootstrap(): void {
    this.plan(FIRST_SWEEP_MS);
  }

  onModuleDestroy(): void {
    clearTimeout(this.timer);
  }

  private plan(delayMs: number): void {
    this.timer = setTimeout(() => {
      this.sweep().catch((error: Error) =>
        this.logger.warn(`Could not clear up after removed uploads: ${error.message}`),
      );
      this.plan(SWEEP_MS);
    }, delayMs).unref();
  }

  private async sweep(): Promise<void> {
    const contents = await this.store.read();
    await this.disks.keepOnly(contents.uploads.map((upload) => withProfile(upload).profile.id));
    await this.cache.collect(
      contents.uploads.flatMap(({ declaration }) => (declaration ? [declaration.pins] : [])),
    );
    // The lock is taken only where there is something to write.
    if ((await archiveChanges(contents, this.store.reader)).length === 0) return;
    await this.store.update(async (current, reader) => ({
      records: await archiveChanges(current, reader),
    }));
  }
}

async function archiveChanges(
  { uploads }: StoreContents,
  reader: RecordReader,
): Promise<RecordChange[]> {
  const live = new Set(uploads.map(pairId));
  const changes: RecordChange[] = [];
  for (const id of await reader.recordIds('archives')) {
    const archive = live.has(id) ? undefined : await readArchive(reader, id);
    if (!archive) continue;
    if (hasExpired(archive)) changes.push({ kind: 'archives', id });
    // Its entry was deleted by hand, so the seven days start now.
    if (archive.removed_at === undefined) {
      changes.push({
        kind: 'archives',
        id,
        value: { ...archive, removed_at: new Date().toISOString() },
      });
    }
  }
  return changes;
}
