import { ApiSchema } from '@nestjs/swagger';
import { IsOptional, IsString, Length } from 'class-validator';
import { z } from 'zod';
import { Patterns, RightsDto } from '../../access/rights.dto';

/** The rights of a key or a role that has not been saved. */
@ApiSchema({ additionalProperties: false })
export class PreviewDto extends RightsDto {
  @IsOptional()
  @Patterns()
  readonly roles?: string[];

  /** The id of the key that would have them. An author also reaches its own uploads. */
  @IsOptional()
  @Length(1, 300)
  @IsString()
  readonly key?: string;
}

export class WhoCanQuery {
  @Length(1, 300)
  @IsString()
  readonly tool!: string;

  /** An SSH alias. Without it, any host will do. */
  @IsOptional()
  @Length(1, 300)
  @IsString()
  readonly host?: string;
}

const role = z.string().nullable().describe("Null for the key's own fields");
const through = z
  .array(z.string())
  .describe('The runbooks that lead to the tool, outermost first. Empty for a direct call');

const route = z.object({
  role,
  through,
  hosts: z.array(z.string()).optional().describe('Patterns. Only for a tool that uses SSH hosts'),
});

export const keyRights = z.object({
  id: z.string(),
  name: z.string(),
  expired: z.boolean().describe('An expired key has none of these rights'),
  roles: z.array(z.string()),
  scopes: z.array(z.string()),
  rate_limit: z.int().nullable(),
  tools: z.array(z.object({ name: z.string(), routes: z.array(route) })),
  prompts: z.array(z.string()),
  resources: z.array(z.string()).describe('URIs, and templates of which it may read some'),
  deploys: z
    .array(z.object({ role, uploads: z.array(z.string()) }))
    .describe('Patterns of the uploads that it may add and replace'),
});

const finding = z.object({
  kind: z
    .enum([
      'unmatched_pattern',
      'other_author',
      'missing_scope',
      'toolset_off',
      'unused_scope',
      'no_hosts',
      'unmatched_host',
    ])
    .describe(
      'unmatched_pattern, unmatched_host: a pattern matches nothing published, or no SSH alias. ' +
        'other_author, missing_scope, toolset_off: a pattern matches `names`, but their author is not ' +
        'in `authors`, they need another scope, or their toolset is off. ' +
        'unused_scope, no_hosts: a hosts scope has no matching tool, or `hosts` is empty',
    ),
  role,
  subject: z.string().describe("The pattern, the author's id, the scope or the toolset"),
  names: z
    .array(z.string())
    .describe(
      'The names that are hidden for this reason. For a pattern, the names in the upload that is called that',
    ),
  implicit: z.boolean().optional().describe('Only the pattern * matches them'),
});

export const rightsPreview = keyRights.omit({ id: true, name: true, expired: true }).extend({
  findings: z.array(finding).describe('Fields that allow less than they appear to'),
});

export const whoCan = z.object({
  tool: z.string(),
  host: z.string().optional(),
  keys: z
    .array(z.object({ id: z.string(), name: z.string(), routes: z.array(route) }))
    .describe('The admin key, followed by the keys that have not expired'),
  roles: z.array(
    z.object({ name: z.string(), groups: z.array(z.string()), routes: z.array(route) }),
  ),
  oauth_scopes: z
    .array(z.object({ value: z.string(), routes: z.array(route) }))
    .describe(
      'The values in MCP_BOX_OAUTH_SCOPES that are enough for a token that has no other restriction',
    ),
});

export type Route = z.output<typeof route>;
export type KeyRights = z.output<typeof keyRights>;
export type Finding = z.output<typeof finding>;
export type RightsPreview = z.output<typeof rightsPreview>;
export type WhoCan = z.output<typeof whoCan>;
