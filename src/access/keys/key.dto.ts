import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import { IsInt, IsOptional, IsString, Matches, Max, Min } from 'class-validator';
import { z } from 'zod';
import { IsTime } from '../../http/validation';
import { keySchema } from '../../storage/records/keys.repository';
import { Patterns, PositiveInt, RightsDto } from '../rights.dto';

const TEN_YEARS_SECONDS = 3650 * 86_400;
const MAX_OVERLAP_SECONDS = 90 * 86_400;

const KeyName = (): PropertyDecorator =>
  Matches(/^(?=.*\S)\P{Cc}{1,100}$/u, { message: 'name must have 1 to 100 printable characters' });

class KeyFieldsDto extends RightsDto {
  /** Names of roles. Each role gives its rights in addition to the key's own fields. */
  @IsOptional()
  @Patterns()
  readonly roles?: string[];

  /** UTC if it has no zone. By default, the key never expires. */
  @IsOptional()
  @IsTime('expires_at must be a time such as 2030-01-31T12:00:00Z')
  readonly expires_at?: string;

  /** Seconds from now. */
  @IsOptional()
  @PositiveInt(TEN_YEARS_SECONDS)
  readonly expires_in?: number;
}

@ApiSchema({ additionalProperties: false })
export class NewKeyDto extends KeyFieldsDto {
  @KeyName()
  readonly name!: string;
}

/** An omitted field stays unchanged, and null restores its default. */
@ApiSchema({ additionalProperties: false })
export class KeyChangesDto extends KeyFieldsDto {
  @IsOptional()
  @KeyName()
  readonly name?: string;
}

@ApiSchema({ additionalProperties: false })
export class RotationDto {
  /** Seconds that the old secret keeps working, at most 90 days. By default it stops at once. */
  @IsOptional()
  @Max(MAX_OVERLAP_SECONDS)
  @Min(0)
  @IsInt()
  @ApiProperty({ type: 'integer', minimum: 0, maximum: MAX_OVERLAP_SECONDS })
  readonly overlap?: number;
}

@ApiSchema({ additionalProperties: false })
export class NewSessionDto {
  /** What follows `#link=` in a link to the console. */
  @IsString()
  readonly token!: string;
}

export const keyResponse = keySchema.extend({
  last_used_at: z
    .string()
    .nullable()
    .describe('May be up to a minute out of date. Not kept in backups'),
  etag: z.string().describe('Changes with its name, rights and expiry. For If-Match'),
});
export const newKeySchema = keyResponse.extend({
  key: z.string().describe('The secret. It cannot be read again'),
});

export type KeyResponse = z.output<typeof keyResponse>;
export type NewKeyResponse = z.output<typeof newKeySchema>;
