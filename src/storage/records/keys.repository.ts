import { z } from 'zod';
import { RecordRepository } from './record.repository';
import { rightsSchema } from './roles.repository';

/** What the admin API shows of a stored key. */
export const keySchema = z.object({
  id: z.string(),
  name: z.string(),
  ...rightsSchema.shape,
  roles: z.array(z.string()).default([]),
  expires_at: z.string().nullable(),
  created_at: z.string(),
  created_by: z.string(),
  rotated_at: z.string().optional(),
  overlap_ends_at: z
    .string()
    .optional()
    .describe('When the secret from before the last rotation stops working'),
  opened_by: z
    .object({ id: z.string(), name: z.string().optional() })
    .optional()
    .describe('For a console session, the key or token that signed in'),
});
const storedKey = keySchema.extend({
  // A key is 256 random bits, so a fast hash is as good as a slow one.
  sha256: z.string(),
  previous_sha256: z.string().optional(),
  /** Counts the rotations, and so numbers the secrets. */
  generation: z.int().optional(),
  /** For a console session, the generation of the secret that signed in. */
  opened_with: z.int().optional(),
});

export type StoredKey = z.output<typeof storedKey>;

/** Issued keys and console sessions, by id. A record that is not understood lets nobody in. */
export abstract class KeysRepository extends RecordRepository<StoredKey> {
  static readonly kind = 'keys';
  static readonly schema = storedKey;
}

/** A key from a backup, with the secret that it has now if it has been rotated since. */
export function withLatestSecret(restored: unknown, present: unknown): unknown {
  const [older, newer] = [restored, present].map((each) => storedKey.safeParse(each).data);
  if (!older || !newer || (newer.generation ?? 0) <= (older.generation ?? 0)) return restored;
  const { sha256, previous_sha256, generation, rotated_at, overlap_ends_at } = newer;
  const secret = { sha256, previous_sha256, generation, rotated_at, overlap_ends_at };
  return JSON.parse(JSON.stringify({ ...older, ...secret }));
}
