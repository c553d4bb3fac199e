import { ApiSchema } from '@nestjs/swagger';
import { IsBoolean, IsOptional, IsString } from 'class-validator';
import { z } from 'zod';
import { isObject } from '../../common/is-object';
import { Checked } from '../../http/validation';
import { NestedPolicy, Prefix } from '../api/uploads.dto';
import type { PolicyDto } from '../policy/policy.dto';

const MAX_UPLOADS = 1000;

function checkUploads(value: unknown): void {
  if (!isObject(value) || Object.keys(value).length > MAX_UPLOADS)
    throw new Error(`expected an object of at most ${MAX_UPLOADS} uploads, by name`);
}

@ApiSchema({ additionalProperties: false })
export class ApplyDto {
  /** By name. Each has a Python file's `code`, or what `PUT /tools/{name}/source` takes. */
  @Checked(checkUploads, { type: 'object', additionalProperties: { type: 'object' } })
  readonly uploads!: Readonly<Record<string, unknown>>;

  /** Also removes the uploads that an apply has added and this one does not name. */
  @IsOptional()
  @IsBoolean()
  readonly prune?: boolean;
}

export class FileEntryDto {
  @IsString()
  readonly code!: string;

  @IsOptional()
  @Prefix()
  readonly prefix?: string;

  @IsOptional()
  @NestedPolicy()
  readonly policy?: PolicyDto;
}

const change = z.object({
  name: z.string(),
  action: z.enum(['add', 'update', 'remove', 'none']),
  version: z.int(),
  /** What an update changes. */
  changed: z.array(z.enum(['source', 'packages', 'prefix', 'policy', 'owner', 'tools'])),
  tools: z.array(z.string()),
  warnings: z.array(z.string()),
});

export const applyResult = z.object({ dry_run: z.boolean(), uploads: z.array(change) });

export type UploadChange = z.output<typeof change>;
export type ApplyResult = z.output<typeof applyResult>;
/** The `problems` of a refusal. */
export interface ApplyProblem {
  readonly upload: string;
  readonly error: string;
}
