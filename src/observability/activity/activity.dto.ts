import { applyDecorators } from '@nestjs/common';
import { ApiPropertyOptional } from '@nestjs/swagger';
import { Type } from 'class-transformer';
import { IsIn, IsInt, IsOptional, Matches, Max, Min } from 'class-validator';
import { z } from 'zod';
import { PageQuery } from '../../http/page.dto';
import { IsTime } from '../../http/validation';
import { type Outcome, OUTCOMES } from '../../storage/logs/call-log.repository';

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

  /** Part of the caller's name or id. */
  @Label()
  readonly by?: string;

  /** Search words. Each must occur in the name of a tool, an upload, an action, a target or a key. */
  @Label()
  readonly q?: string;

  @IsOptional()
  @IsTime()
  readonly since?: string;

  @IsOptional()
  @IsTime()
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
  /** Such as upload.add, policy.set, secret.delete, key.rotate, role.update, approval.deny or tool.add_host. */
  @Label()
  readonly action?: string;

  /** The name of an upload, secret, role or rule, the id of a key or call, or a host's alias. */
  @Label()
  readonly target?: string;
}

export const callStats = z.object({
  interval_seconds: z.int(),
  intervals: z.array(
    z.object({
      time: z.string(),
      calls: z.int(),
      errors: z.int(),
      p50_ms: z.number().nullable(),
      p95_ms: z.number().nullable(),
    }),
  ),
  complete: z
    .boolean()
    .describe('False where there were too many calls to read, and the oldest are left out'),
});

export type CallStats = z.output<typeof callStats>;
