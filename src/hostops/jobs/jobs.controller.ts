import { Controller, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { z } from 'zod';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { rethrowAsBadGateway } from '../../http/toolset-routes';
import {
  jobResult,
  killSchema,
  type OwnedJob,
  ownedJobSchema,
  type ReadingResult,
  readingSchema,
} from './job-results';
import { JobListQuery, JobQuery } from './jobs.dto';
import { JobsService } from './jobs.service';

/** Everyone's jobs, for an admin. The tools show a caller only its own. */
@Controller('api/v1/jobs')
export class JobsController {
  constructor(private readonly jobs: JobsService) {}

  /** List every caller's jobs on SSH hosts, newest first. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: z.object({ items: z.array(ownedJobSchema) }) })
  async list(@Query() { wait }: JobListQuery): Promise<{ items: OwnedJob[] }> {
    const jobs = await (wait === undefined ? this.jobs.list() : this.jobs.listWithin(wait));
    const items = jobs.reverse().map((job) => ({
      ...jobResult(job),
      owner: job.owner,
      owner_name: job.ownerName,
      stale: job.isStale ?? false,
    }));
    return { items };
  }

  /** Read the end of a job's output, which stays unread for its owner. */
  @Get(':id')
  @Access('admin')
  @ApiOkResponse({ standardSchema: readingSchema })
  read(@Param('id') id: string, @Query() { owner, started_at }: JobQuery): Promise<ReadingResult> {
    return this.jobs.tail({ id, owner, startedAt: started_at }).catch(rethrowAsBadGateway);
  }

  /** End a job. */
  @Post(':id/kill')
  @Access('admin')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: killSchema })
  kill(
    @CurrentCaller() caller: Caller,
    @Param('id') id: string,
    @Query() { owner, started_at }: JobQuery,
  ): Promise<z.output<typeof killSchema>> {
    return this.jobs
      .killAsAdmin({ id, owner, startedAt: started_at }, caller)
      .catch(rethrowAsBadGateway);
  }
}
