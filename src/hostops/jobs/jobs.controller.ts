import { BadGatewayException, Controller, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { ApiOkResponse, ApiProperty } from '@nestjs/swagger';
import { IsString } from 'class-validator';
import { z } from 'zod';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { ToolFailure } from '../../common/tool-error';
import { Access } from '../../http/access.decorator';
import { jobResult, jobSchema, killSchema, type ReadingResult, readingSchema } from './job-results';
import { JobsService } from './jobs.service';

const ownedJobSchema = jobSchema.extend({ owner: z.string() });

class OwnerQuery {
  @IsString()
  @ApiProperty()
  readonly owner!: string;
}

function refuse(error: unknown): never {
  throw error instanceof ToolFailure ? new BadGatewayException(error.message) : error;
}

/** Everyone's jobs, for an admin. The tools show a caller only its own. */
@Controller('api/v1/jobs')
export class JobsController {
  constructor(private readonly jobs: JobsService) {}

  /** List every caller's jobs on SSH hosts, newest first. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: z.object({ items: z.array(ownedJobSchema) }) })
  async list(): Promise<{ items: z.output<typeof ownedJobSchema>[] }> {
    const jobs = (await this.jobs.list()).reverse();
    return { items: jobs.map((job) => ({ ...jobResult(job), owner: job.owner })) };
  }

  /** Read the end of a job's output, which stays unread for its owner. */
  @Get(':id')
  @Access('admin')
  @ApiOkResponse({ standardSchema: readingSchema })
  read(@Param('id') id: string, @Query() { owner }: OwnerQuery): Promise<ReadingResult> {
    return this.jobs.tail(owner, id).catch(refuse);
  }

  /** End a job. */
  @Post(':id/kill')
  @Access('admin')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: killSchema })
  kill(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Query() { owner }: OwnerQuery,
  ): Promise<z.output<typeof killSchema>> {
    return this.jobs.killAsAdmin(owner, id, caller).catch(refuse);
  }
}
