import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Store } from '../store';
import { DamagedRecordError } from '../store.errors';
import type { Transaction } from '../transaction';
import { SERVER_KIND } from './record-kinds';
import type { RecordRepository } from './record.repository';

export const storedLlmsSource = z.object({
  domain: z.string(),
  index: z.string(),
  covers: z.string(),
  full_size: z.int().nullable(),
  default: z.boolean(),
});

/** Names keys only by their fingerprints. */
export const encryptionState = z
  .object({
    /** The key under which secrets are written. */
    fingerprint: z.string().optional(),
    /** An unfinished rotation. It has taken effect once `fingerprint` equals `to`. */
    rotation: z.object({ to: z.string(), announced_at: z.string() }).optional(),
    /** When each earlier key was replaced. */
    retired: z.record(z.string(), z.string()).optional(),
  })
  .catch({});

export type EncryptionState = z.output<typeof encryptionState>;

const SCHEMAS = {
  'encryption-key': encryptionState,
  /** When each link expires, by its id. */
  'spent-console-links': z.record(z.string(), z.number()).catch({}),
  'llms-sources': z.object({ format: z.literal(1), sources: z.array(storedLlmsSource) }),
};

type ServerState = { [Id in keyof typeof SCHEMAS]: z.output<(typeof SCHEMAS)[Id]> };

/** The values of which a store has only one each. */
@Injectable()
export class ServerStateRepository {
  private readonly records: RecordRepository<unknown>;

  constructor(store: Store) {
    this.records = store.records(SERVER_KIND, z.unknown());
  }

  async find<Id extends keyof ServerState>(
    id: Id,
    tx?: Transaction,
  ): Promise<ServerState[Id] | undefined> {
    const json = await this.records.find(id, tx);
    if (json === undefined) return undefined;
    const { data, error } = SCHEMAS[id].safeParse(json);
    if (!error) return data as ServerState[Id];
    throw new DamagedRecordError(
      `The stored ${id} cannot be read, and is left as it is. Repair or remove it. ${z.prettifyError(error)}`,
    );
  }

  save<Id extends keyof ServerState>(id: Id, value: ServerState[Id], tx: Transaction): void {
    this.records.save(id, value, tx);
  }
}
