import { Matches } from 'class-validator';
import { z } from 'zod';
import { ROLE_NAME, ROLE_NAME_RULE } from '../../common/role-names';
import { rightsSchema } from '../../storage/records/roles.repository';

export class RoleParams {
  @Matches(ROLE_NAME, { message: `A role's name has ${ROLE_NAME_RULE}` })
  readonly name!: string;
}

export const roleSchema = z.object({
  name: z.string(),
  ...rightsSchema.shape,
  keys: z
    .array(z.object({ id: z.string(), name: z.string() }))
    .describe('The keys that have this role'),
  groups: z.array(z.string()).describe('The OAuth groups that MCP_BOX_OAUTH_ROLES maps to it'),
  etag: z.string().describe('Changes with its rights. For If-Match'),
});

export type RoleResponse = z.output<typeof roleSchema>;
