import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { DAY_MS } from '../../common/durations';
import { DATA_CLEARS_KIND } from '../records/record-kinds';
import type { RecordRepository } from '../records/record.repository';
import { Store } from '../store';
import type { Transaction } from '../transaction';

/** All that a record says is in its id, so one listing reads them all. */
const RECORD_ID = /^([\da-f]+)-(\d+)$/;
/** A replica that is away for longer deletes a removed upload's directory seven days after its return. */
const KEPT_AFTER_REMOVAL_MS = 30 * DAY_MS;

/** When each upload's `/data` was last emptied or purged, for replicas to act on whenever they can. */
@Injectable()
export class DataClearsRepository {
  private readonly records: RecordRepository<unknown>;

  constructor(store: Store) {
    this.records = store.records(DATA_CLEARS_KIND, z.unknown());
  }

  /** In milliseconds since 1970, by the upload's id. */
  async latest(tx?: Transaction): Promise<Map<string, number>> {
    const latest = new Map<string, number>();
    for (const recordId of await this.records.ids(tx)) {
      const [, id, time] = RECORD_ID.exec(recordId) ?? [];
      if (id) latest.set(id, Math.max(Number(time), latest.get(id) ?? 0));
    }
    return latest;
  }

  /** Returns the time, which is later than the upload's last whatever this server's clock says. */
  async add(id: string, tx: Transaction): Promise<number> {
    const previous = (await this.latest(tx)).get(id);
    const time = Math.max(Date.now(), (previous ?? 0) + 1);
    this.records.save(`${id}-${time}`, {}, tx);
    if (previous !== undefined) this.records.delete(`${id}-${previous}`, tx);
    return time;
  }

  /** The ids of the old records whose uploads are gone. */
  async expired(liveIds: ReadonlySet<string>): Promise<string[]> {
    return [...(await this.latest())]
      .filter(([id, time]) => !liveIds.has(id) && Date.now() - time > KEPT_AFTER_REMOVAL_MS)
      .map(([id, time]) => `${id}-${time}`);
  }

  delete(recordIds: readonly string[], tx: Transaction): void {
    for (const recordId of recordIds) this.records.delete(recordId, tx);
  }
}
