import { applyDecorators } from '@nestjs/common';
import { ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsIn, IsInt, IsISO8601, IsOptional, Matches, Max, Min } from 'class-validator';
import { PageQuery } from '../../http/page.dto';
import { type Outcome, OUTCOMES } from './finished-call';

const Label = (): PropertyDecorator =>
  applyDecorators(
    IsOptional(),
    Matches(/^\P{Cc}{1,400}$/u, {
      message: '$property must be given once, in printable characters',
    }),
  );

export class LogPageQuery extends PageQuery {
  @Label()
  readonly caller?: string;

  @IsOptional()
  @IsISO8601({ strict: true })
  readonly since?: string;

  @IsOptional()
  @IsISO8601({ strict: true })
  readonly until?: string;
}

export class CallsQuery extends LogPageQuery {
  @Label()
  readonly tool?: string;

  @Label()
  readonly upload?: string;

  @IsOptional()
  @IsIn(OUTCOMES)
  readonly outcome?: Outcome;

  @Label()
  readonly call_id?: string;

  @Label()
  readonly parent_id?: string;
}

export class StatsQuery extends CallsQuery {
  @IsOptional()
  @Type(() => Number)
  @Max(43_200)
  @Min(1)
  @IsInt()
  @ApiPropertyOptional({ type: 'integer' })
  readonly minutes: number = 60;
}

export class AuditQuery extends LogPageQuery {
  @Label()
  readonly action?: string;

  @Label()
  readonly target?: string;
}
