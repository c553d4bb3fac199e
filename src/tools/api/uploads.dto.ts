import { ApiProperty, ApiSchema } from '@nestjs/swagger';
import { Transform, Type } from 'class-transformer';
import { IsBoolean, IsInt, IsOptional, IsString, Matches, Min } from 'class-validator';
import { PageQuery } from '../../http/page.dto';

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

export class PutQuery {
  @IsOptional()
  @Flag()
  @IsBoolean()
  readonly dry_run?: boolean;

  /** JSON. */
  @IsOptional()
  @IsString()
  readonly policy?: string;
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
