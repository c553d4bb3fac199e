import { Controller, Get, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { prometheusContentType } from 'prom-client';
import { Access } from '../http/access.decorator';
import { Operation } from '../http/operation';
import { CallLogService } from './activity/call-log.service';
import { MetricsService } from './metrics/metrics.service';

@Controller()
export class MetricsController {
  constructor(
    private readonly metrics: MetricsService,
    private readonly callLog: CallLogService,
  ) {}

  // The labels name tools, which a narrow key must not learn of.
  @Get('metrics')
  @Access('metrics')
  @Operation({ summary: "This server's metrics, for Prometheus", returns: 'text/plain' })
  async read(@Res({ passthrough: true }) reply: FastifyReply): Promise<string> {
    await this.callLog.flush();
    const text = await this.metrics.text();
    reply.type(prometheusContentType);
    return text;
  }
}
