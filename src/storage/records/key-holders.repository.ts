import { z } from 'zod';
import { KEY_HOLDERS_KIND } from './record-kinds';
import { RecordRepository } from './record.repository';

const keyHolder = z.object({
  /** For people: the host and the process id. */
  name: z.string(),
  seen_at: z.string(),
  /** X25519. Its private half exists only in that process's memory. */
  public_key: z.string(),
  /** For each encryption key that the process holds, a MAC of `public_key` under that key. */
  proofs: z.array(z.string()),
  /** The fingerprints of the keys that it would still have after a restart. */
  saved: z.array(z.string()),
  /** The new key of a rotation, encrypted for this process. */
  envelope: z.object({ public_key: z.string(), sealed: z.string() }).optional(),
});

export type KeyHolder = z.output<typeof keyHolder>;

/** The running processes that hold the encryption key, by a random id. */
export abstract class KeyHoldersRepository extends RecordRepository<KeyHolder> {
  static readonly kind = KEY_HOLDERS_KIND;
  static readonly schema = keyHolder;
}
