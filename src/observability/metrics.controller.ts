import { Controller, Get, Res } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { prometheusContentType } from 'prom-client';
import { Access } from '../http/access.decorator';
import { CallLogService } from './activity/call-log.service';
import { MetricsService } from './metrics/metrics.service';

@Controller()
export class MetricsController {
  constructor(
    private readonly metrics: MetricsService,
    private readonly callLog: CallLogService,
  ) {}

  /** This server's metrics, for Prometheus. */
  @Get('metrics')
  // The labels contain tool names, which a restricted key must not see.
  @Access('metrics')
  @ApiOkResponse({ content: { 'text/plain': {} } })
  async read(@Res({ passthrough: true }) reply: FastifyReply): Promise<string> {
    await this.callLog.flush();
    const text = await this.metrics.text();
    reply.type(prometheusContentType);
    return text;
  }
}
