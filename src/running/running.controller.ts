import { Controller, Get, HttpCode, Param, Post, Query } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { Access } from '../http/access.decorator';
import { CancelService } from './cancel.service';
import { type Running, RunningQuery, runningSchema } from './running.dto';
import { RunningService } from './running.service';

@Controller('api/v1/running')
export class RunningController {
  constructor(
    private readonly running: RunningService,
    private readonly cancellations: CancelService,
  ) {}

  /** List all unfinished calls, with this replica's queue and workers. */
  @Get()
  @Access('admin')
  @ApiOkResponse({ standardSchema: runningSchema })
  read(@Query() query: RunningQuery): Promise<Running> {
    return this.running.read(query);
  }

  /** Cancel any caller's call, and record that in the audit trail. */
  @Post(':id/cancel')
  @Access('admin')
  @HttpCode(204)
  cancel(@CurrentCaller() caller: Caller, @Param('id') id: string): Promise<void> {
    return this.cancellations.cancel(id, caller);
  }
}
