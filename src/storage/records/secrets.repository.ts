import { z } from 'zod';
import { RecordRepository } from './record.repository';

const text = z.string().catch('');
/** A damaged secret is still listed, so that it can be set again or deleted. It has no value. */
const storedSecret = z
  .object({
    sealed: text,
    /** The same value under the new key, while the encryption key is rotated. */
    next: text.optional(),
    updated_at: text,
  })
  .catch({ sealed: '', updated_at: '' });

export type StoredSecret = z.output<typeof storedSecret>;

/** Encrypted values, by name. */
export abstract class SecretsRepository extends RecordRepository<StoredSecret> {
  static readonly kind = 'secrets';
  static readonly schema = storedSecret;
}
