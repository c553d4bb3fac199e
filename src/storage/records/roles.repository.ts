import { z } from 'zod';
import { SCOPES } from '../../common/scopes';
import { RecordRepository } from './record.repository';

/** The rights of a role, or a key's own rights. */
export const rightsSchema = z.object({
  tools: z.array(z.string()),
  hosts: z.array(z.string()),
  authors: z.array(z.string()),
  scopes: z.array(z.enum(SCOPES)),
  rate_limit: z.int().nullable(),
});
// It has no timestamp, so the same role from two servers does not conflict on import.
const storedRole = rightsSchema.extend({ applied: z.literal(true).optional() });

export type Rights = z.output<typeof rightsSchema>;
export type StoredRole = z.output<typeof storedRole>;

/** Roles, by name. A record that is not understood gives nothing. */
export abstract class RolesRepository extends RecordRepository<StoredRole> {
  static readonly kind = 'roles';
  static readonly schema = storedRole;
}
