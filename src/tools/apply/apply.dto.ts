import { applyDecorators } from '@nestjs/common';
import { ApiSchema } from '@nestjs/swagger';
import { IsBoolean, IsOptional, IsString } from 'class-validator';
import { z } from 'zod';
import { isObject } from '../../common/is-object';
import { Checked } from '../../http/validation';
import { NestedPolicy, Prefix } from '../api/uploads.dto';
import type { PolicyDto } from '../policy/policy.dto';
import { SECTION_NAMES, type SectionName } from './section-names';

const MAX_ENTRIES = 1000;

function ByName(what: string): PropertyDecorator {
  const check = (value: unknown): void => {
    if (!isObject(value) || Object.keys(value).length > MAX_ENTRIES)
      throw new Error(`expected an object of at most ${MAX_ENTRIES} ${what}, by name`);
  };
  const additionalProperties = { type: 'object' };
  return applyDecorators(
    IsOptional(),
    Checked(check, { type: 'object', additionalProperties, selfRequired: false }),
  );
}

type Entries = Readonly<Record<string, unknown>>;

/** A section that is left out stays as it is. */
@ApiSchema({ additionalProperties: false })
export class ApplyDto {
  /** By name. Each has a Python file's `code`, or what `PUT /tools/{name}/source` takes. */
  @ByName('uploads')
  readonly uploads?: Entries;

  /** By name. Each has what `PUT /roles/{name}` takes. */
  @ByName('roles')
  readonly roles?: Entries;

  /** By name. Each has what `PUT /approval-rules/{name}` takes. */
  @ByName('approval rules')
  readonly approval_rules?: Entries;

  /** Also removes entries that an earlier apply added and this one omits, in the sections that are given. */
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

const entryChange = z.object({
  name: z.string(),
  action: z.enum(['add', 'update', 'remove', 'none']),
  /** The fields that an update changes. */
  changed: z.array(z.string()),
});

const change = entryChange.extend({
  version: z.int(),
  /** What an update changes. */
  changed: z.array(z.enum(['source', 'packages', 'prefix', 'policy', 'owner', 'tools'])),
  tools: z.array(z.string()),
  warnings: z.array(z.string()),
});

export const applyResult = z.object({
  dry_run: z.boolean(),
  uploads: z.array(change),
  ...Object.fromEntries(SECTION_NAMES.map((name) => [name, z.array(entryChange).optional()])),
});

export type EntryChange = z.output<typeof entryChange>;
export type UploadChange = z.output<typeof change>;
export type SectionChanges = Partial<Record<SectionName, EntryChange[]>>;
export type ApplyResult = SectionChanges & { dry_run: boolean; uploads: UploadChange[] };
/** The `problems` of a refusal. */
export type ApplyProblem =
  | { readonly upload: string; readonly error: string }
  | { readonly section: SectionName; readonly name: string; readonly error: string };
