import { type BeforeApplicationShutdown, Injectable, Logger } from '@nestjs/common';
import { z } from 'zod';
import { MINUTE_MS } from '../../common/durations';
import { SerialTask } from '../../common/serial-task';
import { within } from '../../common/within';
import { KEY_USES_KIND } from '../../storage/records/record-kinds';
import type { RecordRepository } from '../../storage/records/record.repository';
import { Store } from '../../storage/store';
import type { Transaction } from '../../storage/transaction';
import { RightsCache } from '../rights-cache.service';

const CHECK_MS = 2000;
const SHUTDOWN_WAIT_MS = 1000;

/** When each key was last used. A replica writes a key's time at most once a minute. */
@Injectable()
export class LastUseService implements BeforeApplicationShutdown {
  private readonly logger = new Logger('Keys');
  private readonly records: RecordRepository<{ at: string }>;
  /** The times of use that are not yet stored, by key id. */
  private readonly unwritten = new Map<string, number>();
  /** By id, when this replica last tried to write. */
  private readonly triedAt = new Map<string, number>();
  private readonly writes = new SerialTask(() => this.write());
  private readonly timer = setInterval(() => void this.writes.run(), CHECK_MS).unref();

  constructor(
    private readonly store: Store,
    private readonly cache: RightsCache,
  ) {
    this.records = store.records(KEY_USES_KIND, z.object({ at: z.iso.datetime() }));
    cache.onRevoked((id) => {
      this.unwritten.delete(id);
      this.triedAt.delete(id);
    });
  }

  note(id: string): void {
    this.unwritten.set(id, Date.now());
  }

  /** ISO times, by id. */
  async all(): Promise<Map<string, string>> {
    // Before the read, as a write may end during it.
    const unwritten = [...this.unwritten];
    const times = new Map([...(await this.records.all())].map(([id, { at }]) => [id, at]));
    for (const [id, time] of unwritten) {
      const at = new Date(time).toISOString();
      if (at > (times.get(id) ?? '')) times.set(id, at);
    }
    return times;
  }

  delete(id: string, tx: Transaction): void {
    this.records.delete(id, tx);
  }

  async beforeApplicationShutdown(): Promise<void> {
    clearInterval(this.timer);
    this.triedAt.clear();
    await within(SHUTDOWN_WAIT_MS, this.writes.run());
  }

  private async write(): Promise<void> {
    const now = Date.now();
    const isDue = (id: string): boolean => now - (this.triedAt.get(id) ?? 0) >= MINUTE_MS;
    if (![...this.unwritten.keys()].some(isDue)) return;
    const due = [...this.unwritten].filter(([id]) => isDue(id));
    for (const [id] of due) this.triedAt.set(id, now);
    try {
      await this.store.transaction(async (tx) => {
        for (const [id, time] of due) {
          const at = new Date(time).toISOString();
          const isLater = at > ((await this.records.find(id, tx))?.at ?? '');
          if (isLater && this.cache.holders.has(id)) this.records.save(id, { at }, tx);
        }
      });
      for (const [id, time] of due) if (this.unwritten.get(id) === time) this.unwritten.delete(id);
    } catch (error) {
      this.logger.warn(
        `The keys' times of last use are not stored yet. ${(error as Error).message}`,
      );
    }
  }
}
