import { IsOptional, IsString, Length } from 'class-validator';
import { z } from 'zod';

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
  expired: z.boolean().describe('If so, it can do none of this'),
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

export const whoCan = z.object({
  tool: z.string(),
  host: z.string().optional(),
  keys: z
    .array(z.object({ id: z.string(), name: z.string(), routes: z.array(route) }))
    .describe('Those that have not expired, after the admin key'),
  roles: z.array(
    z.object({ name: z.string(), groups: z.array(z.string()), routes: z.array(route) }),
  ),
  oauth_scopes: z
    .array(z.object({ value: z.string(), routes: z.array(route) }))
    .describe('The values in MCP_BOX_OAUTH_SCOPES that suffice for a token that no claim narrows'),
});

export type Route = z.output<typeof route>;
export type KeyRights = z.output<typeof keyRights>;
export type WhoCan = z.output<typeof whoCan>;
