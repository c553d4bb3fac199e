import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { ToolFailure } from '../../common/tool-error';
import {
  type RecordReader,
  Store,
  StoreUnavailableError,
  UnstorableError,
} from '../../storage/store';
import { type Source, sourceSchema } from './source';

const RECORD = { kind: 'server', id: 'llms-sources' } as const;

const recordSchema = z.object({ format: z.literal(1), sources: z.array(sourceSchema) });

/** The sources that were added at run time. They are in the store, so replicas share them. */
@Injectable()
export class AddedSources {
  private lastRead: Source[] = [];

  constructor(private readonly store: Store) {}

  async read(): Promise<Source[]> {
    try {
      return (this.lastRead = await sourcesIn(this.store.reader));
    } catch (error) {
      // Documentation is still served while the database is away.
      if (error instanceof StoreUnavailableError && this.store.isRemote) return this.lastRead;
      throw asToolFailure(error);
    }
  }

  async update(edit: (sources: Source[]) => Source[]): Promise<void> {
    try {
      await this.store.update(async (_, reader) => {
        const sources = edit(await sourcesIn(reader));
        return { records: [{ ...RECORD, value: { format: 1, sources } }] };
      });
    } catch (error) {
      throw asToolFailure(error);
    }
  }
}

async function sourcesIn(reader: RecordReader): Promise<Source[]> {
  const record = await reader.record(RECORD.kind, RECORD.id);
  if (record === undefined) return [];
  const { data, error } = recordSchema.safeParse(record);
  if (data) return data.sources;
  throw new ToolFailure(
    `The stored ${RECORD.id} cannot be read, and is left as it is. Repair or remove it. ${z.prettifyError(error)}`,
  );
}

function asToolFailure(error: unknown): unknown {
  return error instanceof StoreUnavailableError || error instanceof UnstorableError
    ? new ToolFailure(error.message)
    : error;
}
