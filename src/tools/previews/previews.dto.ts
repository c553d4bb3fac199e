import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import { IsBoolean, IsOptional, IsString, Matches } from 'class-validator';
import { z } from 'zod';
import { isObject } from '../../common/is-object';
import { Checked, validated } from '../../http/validation';
import { SecretDto, SecretNameDto } from '../../secrets/secret.dto';
import {
  definition,
  NestedPolicy,
  Prefix,
  savedUpload,
  UPLOAD_NAME,
  uploadDetail,
} from '../api/uploads.dto';
import type { PolicyDto } from '../policy/policy.dto';
import { SourceRequest } from '../sources/source-request.dto';

function checkValues(values: unknown): void {
  if (!isObject(values)) throw new Error('expected an object such as {"API_KEY": "…"}');
  for (const [name, value] of Object.entries(values)) {
    validated(SecretNameDto, { name });
    try {
      validated(SecretDto, { value });
    } catch (cause) {
      throw new Error(`${name}: ${(cause as Error).message}`, { cause });
    }
  }
}

const Values = (): PropertyDecorator =>
  Checked(checkValues, { type: 'object', additionalProperties: { type: 'string' } });

@ApiSchema({ additionalProperties: false })
export class SettingsDto {
  /** The text of an MCP client's settings, such as `mcp.json`. */
  @IsString()
  readonly text!: string;
}

@ApiSchema({ additionalProperties: false })
export class SettingsServerDto extends SettingsDto {
  /** The name of one of its servers. */
  @IsString()
  readonly server!: string;

  /** For its placeholders, by the names in the server's `needs`. */
  @IsOptional()
  @Values()
  readonly values?: Readonly<Record<string, string>>;
}

/** It has one of `file`, `source`, `settings` and `upgrade`. */
@ApiSchema({ additionalProperties: false })
export class PreviewDto {
  // A URL's path cannot hold "." or "..", so no route would reach such an upload.
  @Matches(/^(?!\.\.?$)/, {
    message: `An upload cannot be named "." or "..". Choose another name.`,
  })
  @Matches(UPLOAD_NAME, { message: 'Give the upload a name of 1 to 200 printable characters.' })
  @ApiProperty({ pattern: '^(?!\\.\\.?$)' })
  readonly name!: string;

  /** A Python file, in base64. */
  @IsOptional()
  @IsString()
  readonly file?: string;

  /** A credential in a remote server's URL or headers becomes a secret. */
  @IsOptional()
  @Checked((value) => validated(SourceRequest, value), { type: SourceRequest })
  readonly source?: SourceRequest;

  @IsOptional()
  @Checked((value) => validated(SettingsServerDto, value), { type: SettingsServerDto })
  readonly settings?: SettingsServerDto;

  /**
   * Previews the upload's current source, with its newest packages or what its remote server
   * declares now.
   */
  @IsOptional()
  @IsBoolean()
  readonly upgrade?: boolean;

  /** If omitted, the current prefix is kept. */
  @IsOptional()
  @Prefix()
  readonly prefix?: string;

  /**
   * Overrides the fields of the inherited policy, if there is one. Their secrets and variables are
   * merged.
   */
  @IsOptional()
  @NestedPolicy()
  readonly policy?: PolicyDto;

  /** The values of new secrets, by variable. They are stored when the upload is published. */
  @IsOptional()
  @Values()
  readonly secrets?: Readonly<Record<string, string>>;

  /** The `etag` of the `existing` upload whose policy, versions and `/data` it takes over. */
  @IsOptional()
  @IsString()
  readonly takes_over?: string;

  /** Inherits nothing from a removed upload of the same name. */
  @IsOptional()
  @IsBoolean()
  readonly fresh?: boolean;
}

@ApiSchema({ additionalProperties: false })
export class PublishDto {
  @IsString()
  readonly token!: string;
}

export const listedServer = z.object({
  name: z.string(),
  source: z.string().optional(),
  needs: z.array(z.string()).describe('The placeholders that need a value'),
  reason: z.string().optional().describe('Why it cannot be added'),
});

const existingUpload = z.object({
  removed: z.boolean(),
  version: z.int(),
  etag: z.string(),
  policy: definition.describe('Only what differs from the default'),
});

const preview = z.object({
  upload: savedUpload,
  replaces: uploadDetail.optional(),
  changed: z.boolean().describe('False if it is identical to the stored upload'),
  policy: definition.describe('Only what differs from the default'),
  secrets: z.array(z.string()).describe('The names of the secrets that it stores'),
  clash: z.string().optional().describe('Why its names cannot be published'),
  token: z
    .string()
    .optional()
    .describe('Send this back to publish the upload. Absent if there is a clash'),
});

/** Any number of stages come first, and then one of the others. */
const previewEvent = z.union([
  z.object({ stage: z.string() }),
  z.object({ existing: existingUpload }),
  z.object({ preview }),
  z.object({ error: z.string(), statusCode: z.int(), line: z.int().optional() }),
]);

/** OpenAPI describes a stream by the fields of one event, whose data is text. */
export const previewStream = z.object({
  data: z.string().meta({
    contentMediaType: 'application/json',
    contentSchema: z.toJSONSchema(previewEvent, { io: 'input' }),
  }),
});

export type ListedServer = z.output<typeof listedServer>;
export type ExistingUpload = z.output<typeof existingUpload>;
export type Preview = z.output<typeof preview>;
export type PreviewEvent = z.output<typeof previewEvent>;
