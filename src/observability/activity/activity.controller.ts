import { Controller, Get, Query, Res } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { Access } from '../../http/access.decorator';
import { streamEvents } from '../../http/event-stream';
import { type Page, pageSchema } from '../../http/page.dto';
import { auditEntry } from '../../storage/logs/audit.repository';
import { callEntry } from '../../storage/logs/call-log.repository';
import type { LogEntry } from '../../storage/logs/log.repository';
import { AuditQuery, CallsQuery, callStats, type CallStats, StatsQuery } from './activity.dto';
import { ActivityService } from './activity.service';

@Controller('api/v1')
export class ActivityController {
  constructor(private readonly activity: ActivityService) {}

  /** Read the call log, newest first. */
  @Get('calls')
  @Access('admin')
  @ApiOkResponse({ standardSchema: pageSchema(callEntry) })
  calls(@Query() query: CallsQuery): Promise<Page<LogEntry>> {
    return this.activity.page('calls', query);
  }

  /** Follow the call log. */
  @Get('calls/tail')
  @Access('admin')
  @ApiOkResponse({ content: { 'text/event-stream': {} } })
  followCalls(@Query() query: CallsQuery, @Res() reply: FastifyReply): Promise<void> {
    return streamEvents(reply, (signal) => this.activity.follow('calls', query, signal));
  }

  /** Count the calls of the last minutes, in 60 intervals. */
  @Get('calls/stats')
  @Access('admin')
  @ApiOkResponse({ standardSchema: callStats })
  stats(@Query() query: StatsQuery): Promise<CallStats> {
    return this.activity.stats(query);
  }

  /** Read the audit trail, newest first. */
  @Get('audit')
  @Access('admin')
  @ApiOkResponse({ standardSchema: pageSchema(auditEntry) })
  audit(@Query() query: AuditQuery): Promise<Page<LogEntry>> {
    return this.activity.page('audit', query);
  }

  /** Follow the audit trail. */
  @Get('audit/tail')
  @Access('admin')
  @ApiOkResponse({ content: { 'text/event-stream': {} } })
  followAudit(@Query() query: AuditQuery, @Res() reply: FastifyReply): Promise<void> {
    return streamEvents(reply, (signal) => this.activity.follow('audit', query, signal));
  }
}
