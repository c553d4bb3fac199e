import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { ServerStateRepository } from '../../storage/records/server-state.repository';
import { Store } from '../../storage/store';
import {
  DamagedRecordError,
  StoreUnavailableError,
  UnstorableError,
} from '../../storage/store.errors';
import type { Transaction } from '../../storage/transaction';
import type { Source } from './source';

/** The sources that were added at run time. They are in the store, so replicas share them. */
@Injectable()
export class AddedSources {
  private lastRead: Source[] = [];

  constructor(
    private readonly store: Store,
    private readonly state: ServerStateRepository,
  ) {}

  async read(): Promise<Source[]> {
    try {
      return (this.lastRead = await this.stored());
    } catch (error) {
      // Documentation is still served while the database is away.
      if (error instanceof StoreUnavailableError && this.store.isRemote) return this.lastRead;
      throw asToolFailure(error);
    }
  }

  async update(edit: (sources: Source[]) => Source[]): Promise<void> {
    try {
      await this.store.transaction(async (tx) => {
        this.state.save('llms-sources', { format: 1, sources: edit(await this.stored(tx)) }, tx);
      });
    } catch (error) {
      throw asToolFailure(error);
    }
  }

  private async stored(tx?: Transaction): Promise<Source[]> {
    return (await this.state.find('llms-sources', tx))?.sources ?? [];
  }
}

function asToolFailure(error: unknown): unknown {
  const expected = [StoreUnavailableError, UnstorableError, DamagedRecordError];
  return expected.some((kind) => error instanceof kind)
    ? new ToolFailure((error as Error).message)
    : error;
}
