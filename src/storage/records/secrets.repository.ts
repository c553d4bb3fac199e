import { z } from 'zod';
import { RecordRepository } from './record.repository';

const text = z.string().catch('');
/** A damaged secret is still listed, so that it can be set again or deleted. It has no value. */
const storedSecret = z
  .object({ sealed: text, updated_at: text })
  .catch({ sealed: '', updated_at: '' });

/** Encrypted values, by name. */
export abstract class SecretsRepository extends RecordRepository<z.output<typeof storedSecret>> {
  static readonly kind = 'secrets';
  static readonly schema = storedSecret;
}
