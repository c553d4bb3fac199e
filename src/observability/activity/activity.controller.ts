import { Controller, Get, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { Access } from '../../http/access.decorator';
import { streamEvents } from '../../http/event-stream';
import { Operation } from '../../http/operation';
import { type Page, pageSchema } from '../../http/paging';
import type { LogEntry } from '../../storage/logs/log.repository';
import { AuditQuery, CallsQuery, StatsQuery } from './activity.dto';
import { ActivityService } from './activity.service';
import { auditEntry, callEntry, callStats, type CallStats } from './activity.views';

@Controller('api/v1')
export class ActivityController {
  constructor(private readonly activity: ActivityService) {}

  @Get('calls')
  @Access('admin')
  @Operation({
    summary: 'Read the call log, newest first',
    query: CallsQuery,
    returns: pageSchema(callEntry),
  })
  calls(@Query() query: CallsQuery): Promise<Page<LogEntry>> {
    return this.activity.page('calls', query);
  }

  @Get('calls/tail')
  @Access('admin')
  @Operation({ summary: 'Follow the call log', query: CallsQuery, returns: 'text/event-stream' })
  followCalls(@Query() query: CallsQuery, @Res() reply: FastifyReply): Promise<void> {
    return streamEvents(reply, (signal) => this.activity.follow('calls', query, signal));
  }

  @Get('calls/stats')
  @Access('admin')
  @Operation({
    summary: 'Count the calls of the last minutes, in 60 intervals',
    query: StatsQuery,
    returns: callStats,
  })
  stats(@Query() query: StatsQuery): Promise<CallStats> {
    return this.activity.stats(query);
  }

  @Get('audit')
  @Access('admin')
  @Operation({
    summary: 'Read the audit trail, newest first',
    query: AuditQuery,
    returns: pageSchema(auditEntry),
  })
  audit(@Query() query: AuditQuery): Promise<Page<LogEntry>> {
    return this.activity.page('audit', query);
  }

  @Get('audit/tail')
  @Access('admin')
  @Operation({ summary: 'Follow the audit trail', query: AuditQuery, returns: 'text/event-stream' })
  followAudit(@Query() query: AuditQuery, @Res() reply: FastifyReply): Promise<void> {
    return streamEvents(reply, (signal) => this.activity.follow('audit', query, signal));
  }
}
