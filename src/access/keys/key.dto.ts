import { applyDecorators } from '@nestjs/common';
import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import {
  ArrayMaxSize,
  IsArray,
  IsIn,
  IsInt,
  IsOptional,
  IsPositive,
  IsString,
  Length,
  Matches,
  Max,
} from 'class-validator';
import { z } from 'zod';
import { type Scope, SCOPES } from '../../common/scopes';
import { IsTime } from '../../http/validation';
import { keySchema } from '../../storage/records/keys.repository';

const TEN_YEARS_SECONDS = 3650 * 86_400;
const KEY_NAME = /^(?=.*\S)\P{Cc}{1,100}$/u;

export const Patterns = (): PropertyDecorator =>
  applyDecorators(
    IsArray(),
    ArrayMaxSize(256),
    IsString({ each: true }),
    Length(1, 300, { each: true }),
    ApiProperty({ type: [String], maxItems: 256, minLength: 1, maxLength: 300 }),
  );

const PositiveInt = (maximum: number): PropertyDecorator =>
  applyDecorators(
    IsInt(),
    IsPositive(),
    Max(maximum),
    ApiProperty({ type: 'integer', minimum: 0, exclusiveMinimum: true, maximum }),
  );

@ApiSchema({ additionalProperties: false })
export class NewKeyDto {
  @Matches(KEY_NAME, { message: 'name must have 1 to 100 printable characters' })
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
  @IsTime('expires_at must be a time such as 2030-01-31T12:00:00Z')
  readonly expires_at?: string;

  /** Seconds from now. */
  @IsOptional()
  @PositiveInt(TEN_YEARS_SECONDS)
  readonly expires_in?: number;

  /** Calls a minute. */
  @IsOptional()
  @PositiveInt(1e9)
  readonly rate_limit?: number;
}

@ApiSchema({ additionalProperties: false })
export class NewSessionDto {
  /** What follows `#link=` in a link to the console. */
  @IsString()
  readonly token!: string;
}

export const newKeySchema = keySchema.extend({ key: z.string().describe('Shown this once') });

export type KeyResponse = z.output<typeof keySchema>;
export type NewKeyResponse = z.output<typeof newKeySchema>;
