import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import { Transform, Type } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, IsString, Matches, Min } from 'class-validator';
import { z } from 'zod';
import { PageQuery } from '../../http/page.dto';
import { Checked, validated } from '../../http/validation';
import { PolicyDto } from '../policy/policy.dto';
import { SourceRequest } from '../sources/source-request.dto';

export const UPLOAD_NAME = /^(?=.*\S)\P{Cc}{1,200}$/u;
const NAME_RULE = '1 to 200 printable characters';

export const IF_MATCH = { name: 'if-match', required: false, description: "The upload's ETag" };

/** `?flag`, `?flag=1` and `?flag=True` are all true. */
const Flag = (): PropertyDecorator =>
  Transform(({ value }: { value: unknown }) => {
    if (/^(|1|true)$/i.test(String(value))) return true;
    return /^(0|false)$/i.test(String(value)) ? false : value;
  });

export class OldNameQuery {
  @Matches(UPLOAD_NAME, {
    message: `Name the upload once, with ?mcp_tool_name=NAME: ${NAME_RULE}.`,
  })
  readonly mcp_tool_name!: string;
}

export class OldAddQuery extends OldNameQuery {
  /** JSON. */
  @IsOptional()
  @IsString()
  readonly policy?: string;
}

export class NameParams {
  @Matches(UPLOAD_NAME, { message: `An upload's name has ${NAME_RULE}.` })
  readonly name!: string;
}

export class VersionParams extends NameParams {
  @Type(() => Number)
  @Min(1)
  @IsInt()
  @ApiProperty({ type: 'integer' })
  readonly version!: number;
}

export class ListQuery extends PageQuery {
  /** Words to find in the names and descriptions. */
  @IsOptional()
  @IsString()
  readonly q?: string;
}

export const NestedPolicy = (): PropertyDecorator =>
  Checked((value) => validated(PolicyDto, value), { type: PolicyDto });

export const Prefix = (): PropertyDecorator =>
  Matches(/^[\w.-]{0,40}$/, {
    message: 'prefix may have up to 40 of A-Z, a-z, 0-9, "_", "-" and "."',
  });

export class DryRunQuery {
  @IsOptional()
  @Flag()
  @IsBoolean()
  readonly dry_run?: boolean;
}

export class SaveQuery extends DryRunQuery {
  /** Takes the newest packages, or what a remote server declares now. */
  @IsOptional()
  @Flag()
  @IsBoolean()
  readonly upgrade?: boolean;
}

export class PutQuery extends SaveQuery {
  /** Put before the names of its tools and prompts. If omitted, the current prefix is kept. */
  @IsOptional()
  @Prefix()
  readonly prefix?: string;

  /** JSON. */
  @IsOptional()
  @IsString()
  readonly policy?: string;
}

@ApiSchema({ additionalProperties: false })
export class SourceDto extends SourceRequest {
  /** Put before the names of its tools and prompts. If omitted, the current prefix is kept. */
  @IsOptional()
  @Prefix()
  readonly prefix?: string;

  /** If omitted, the current policy is kept. */
  @IsOptional()
  @NestedPolicy()
  readonly policy?: PolicyDto;
}

export class DeleteQuery {
  @IsOptional()
  @Flag()
  @IsBoolean()
  readonly purge?: boolean;
}

@ApiSchema({ additionalProperties: false })
export class RollbackDto {
  @IsOptional()
  @Min(1)
  @IsInt()
  @ApiProperty({ type: 'integer' })
  readonly version?: number;
}

// What the routes for uploads answer. Clients import the types, and /openapi.json shows the schemas.

export const definition = z.record(z.string(), z.unknown());

export const uploadSummary = z.object({
  name: z.string(),
  version: z.int(),
  owner: z.string().nullable(),
  /** Absent if the owner is not one of the server's keys. */
  owner_name: z.string().optional(),
  updated_at: z.string().nullable(),
  status: z.enum(['served', 'disabled', 'importing', 'failed']),
  /** Why it has failed. */
  error: z.string().optional(),
  /** For example, that a remote server has changed its tools. */
  warnings: z.array(z.string()).optional(),
  /** Absent from a Python file. */
  source: z.string().optional(),
  prefix: z.string().optional(),
  /** Callers with no key do not see it. */
  needs_key: z.boolean(),
  default_policy: z.boolean(),
  tools: z.array(z.looseObject({ name: z.string(), description: z.string().optional() })),
});

/** The fields that an upload and its versions share: their source, and what they declare besides tools. */
const contents = {
  kind: z.string().describe('`file`, `project`, `package` or `remote`'),
  /** `entry` and `args` are present if a project or a published server was given them. */
  entry: z.string().optional(),
  args: z.array(z.string()).optional(),
  archive: z.string().optional().describe("The SHA-256 of a project's archive"),
  headers: z.array(z.string()).optional().describe("The names of a remote server's headers"),
  resources: z.array(definition),
  resource_templates: z.array(definition),
  prompts: z.array(definition),
};

export const uploadDetail = uploadSummary.extend({
  ...contents,
  code: z.string(),
  etag: z.string(),
  /** Every package, at its exact version. */
  requirements: z.array(z.string()),
});

export const savedUpload = uploadDetail.extend({
  status: z.enum([...uploadSummary.shape.status.options, 'checked']),
  warnings: z.array(z.string()),
});

export const versionSummary = z.object({
  version: z.int(),
  current: z.boolean(),
  saved_at: z.string().nullable(),
  saved_by: z.string().nullable(),
  saved_by_name: z.string().optional(),
  restored_from: z.int().nullable(),
  source: z.string().optional(),
  prefix: z.string().optional(),
  tools: z.array(z.string()),
  requirements: z.array(z.string()),
});

export const versionDetail = versionSummary.extend({
  ...contents,
  code: z.string(),
  tool_definitions: z.array(definition),
});

export const dataUsage = z.object({ bytes: z.int() });

export type UploadContents = z.output<z.ZodObject<typeof contents>>;
export type UploadSummary = z.output<typeof uploadSummary>;
export type UploadDetail = z.output<typeof uploadDetail>;
export type SavedUploadResponse = z.output<typeof savedUpload>;
export type VersionSummary = z.output<typeof versionSummary>;
export type VersionDetail = z.output<typeof versionDetail>;
