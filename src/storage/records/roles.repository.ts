import { z } from 'zod';
import { SCOPES } from '../../common/scopes';
import { RecordRepository } from './record.repository';

/** What a role gives, and what a key has of its own. */
export const rightsSchema = z.object({
  tools: z.array(z.string()),
  hosts: z.array(z.string()),
  authors: z.array(z.string()),
  scopes: z.array(z.enum(SCOPES)),
  rate_limit: z.int().nullable(),
});
// With no time in it, the same role on two servers is no conflict in a backup.
const storedRole = rightsSchema.extend({ applied: z.literal(true).optional() });

export type Rights = z.output<typeof rightsSchema>;
export type StoredRole = z.output<typeof storedRole>;

/** Roles, by name. A record that is not understood gives nothing. */
export abstract class RolesRepository extends RecordRepository<StoredRole> {
  static readonly kind = 'roles';
  static readonly schema = storedRole;
}
