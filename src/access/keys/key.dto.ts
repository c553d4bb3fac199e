import {
  ArrayMaxSize,
  IsArray,
  IsIn,
  IsInt,
  IsISO8601,
  IsOptional,
  IsPositive,
  IsString,
  Length,
  Matches,
  Max,
} from 'class-validator';
import { z } from 'zod';
import { type Scope, SCOPES } from '../../common/scopes';

const TEN_YEARS_SECONDS = 3650 * 86_400;

const Patterns = (): PropertyDecorator => (target, key) => {
  for (const decorate of [
    IsArray(),
    ArrayMaxSize(256),
    IsString({ each: true }),
    Length(1, 300, { each: true }),
  ]) {
    decorate(target, key);
  }
};

export class NewKeyDto {
  @Matches(/^(?=.*\S)\P{Cc}{1,100}$/u, { message: 'name must have 1 to 100 printable characters' })
  readonly name!: string;

  /** Absent only from an admin's key, which reaches everything. */
  @IsOptional()
  @Patterns()
  readonly tools?: string[];

  @IsOptional()
  @Patterns()
  readonly hosts?: string[];

  @IsOptional()
  @Patterns()
  readonly authors?: string[];

  @IsOptional()
  @IsIn(SCOPES, { each: true })
  @IsArray()
  readonly scopes?: Scope[];

  @IsOptional()
  @IsISO8601(
    { strict: true },
    { message: 'expires_at must be a time such as 2030-01-31T12:00:00Z' },
  )
  readonly expires_at?: string;

  /** Seconds from now. */
  @IsOptional()
  @Max(TEN_YEARS_SECONDS)
  @IsPositive()
  @IsInt()
  readonly expires_in?: number;

  /** Calls a minute. */
  @IsOptional()
  @Max(1e9)
  @IsPositive()
  @IsInt()
  readonly rate_limit?: number;
}

export const keyView = z.object({
  id: z.string(),
  name: z.string(),
  tools: z.array(z.string()),
  hosts: z.array(z.string()),
  authors: z.array(z.string()),
  scopes: z.array(z.enum(SCOPES)),
  expires_at: z.string().nullable(),
  rate_limit: z.int().nullable(),
  created_at: z.string(),
  created_by: z.string(),
  opened_by: z
    .object({ id: z.string(), name: z.string().optional() })
    .optional()
    .describe('For a console session, the key or token that signed in'),
});

export const newKeyView = keyView.extend({ key: z.string().describe('Shown this once') });

export type KeyView = z.output<typeof keyView>;
export type NewKeyView = z.output<typeof newKeyView>;
