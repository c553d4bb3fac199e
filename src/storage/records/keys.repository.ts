import { z } from 'zod';
import { SCOPES } from '../../common/scopes';
import { RecordRepository } from './record.repository';

/** All that is stored of a key but its hash. The admin API shows it as it is. */
export const keySchema = z.object({
  id: z.string(),
  name: z.string(),
  tools: z.array(z.string()),
  hosts: z.array(z.string()),
  authors: z.array(z.string()),
  scopes: z.array(z.enum(SCOPES)),
  expires_at: z.string().nullable(),
  rate_limit: z.int().nullable(),
  created_at: z.string(),
  created_by: z.string(),
  opened_by: z
    .object({ id: z.string(), name: z.string().optional() })
    .optional()
    .describe('For a console session, the key or token that signed in'),
});
// A key is 256 random bits, so a fast hash is as good as a slow one.
const storedKey = keySchema.extend({ sha256: z.string() });

export type StoredKey = z.output<typeof storedKey>;

/** Issued keys and console sessions, by id. A record that is not understood lets nobody in. */
export abstract class KeysRepository extends RecordRepository<StoredKey> {
  static readonly kind = 'keys';
  static readonly schema = storedKey;
}
