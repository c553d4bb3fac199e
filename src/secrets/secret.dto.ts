import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import { IsString, Matches, MaxLength } from 'class-validator';
import { z } from 'zod';

export const VARIABLE_NAME = /^[A-Za-z_][A-Za-z0-9_]{0,127}$/;
export const VARIABLE_NAME_RULE =
  'letters, digits and _, not starting with a digit, and at most 128 long';
export const MAX_VARIABLE_LENGTH = 32_768;
const NOT_BLANK_NO_NUL = /^\s*[^\s\0][^\0]*$/;

export class SecretNameDto {
  @Matches(VARIABLE_NAME, { message: `A secret is named like a variable: ${VARIABLE_NAME_RULE}.` })
  @ApiProperty({ pattern: VARIABLE_NAME.source })
  readonly name!: string;
}

@ApiSchema({ additionalProperties: false })
export class SecretDto {
  @Matches(NOT_BLANK_NO_NUL, {
    message: 'value must not be blank, and must not hold a NUL character',
  })
  @MaxLength(MAX_VARIABLE_LENGTH)
  @IsString()
  @ApiProperty({ minLength: 1, pattern: '^[^\\x00]*$' })
  readonly value!: string;
}

export const secretSummary = z.object({
  name: z.string(),
  updated_at: z.string(),
  used_by: z.array(z.string()).describe('The uploads whose policy names it'),
});
export type SecretSummary = z.output<typeof secretSummary>;
