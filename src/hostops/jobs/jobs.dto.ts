import { Type } from 'class-transformer';
import { IsNumber, IsOptional, IsString, Max, Min } from 'class-validator';

export class JobListQuery {
  /** Seconds to wait for the hosts of detached jobs. By default, until each answers or times out. */
  @IsOptional()
  @Type(() => Number)
  @Max(60)
  @Min(0)
  @IsNumber()
  readonly wait?: number;
}

export class JobQuery {
  /** The job's `owner` from the list. */
  @IsString()
  readonly owner!: string;

  /** The job's start time from the list. It prevents a match with a later job that has the same id. */
  @IsOptional()
  @IsString()
  readonly started_at?: string;
}
