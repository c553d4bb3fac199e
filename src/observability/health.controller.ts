import { Controller, Get, ServiceUnavailableException } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../http/access.decorator';
import { ReadinessService } from './readiness.service';

@Controller()
export class HealthController {
  constructor(private readonly readiness: ReadinessService) {}

  /** Liveness check: answers 200 while the process is serving. */
  @Get('healthz')
  @Access('anyone')
  @ApiOkResponse({ content: { 'application/json': {} } })
  alive(): { status: 'ok' } {
    return { status: 'ok' };
  }

  /**
   * Readiness check: answers 200 once the stored uploads are loaded, and 503 before that and during
   * shutdown.
   */
  @Get('readyz')
  @Access('anyone')
  @ApiOkResponse({ content: { 'application/json': {} } })
  ready(): { status: 'ready' } {
    const { notReadyReason } = this.readiness;
    if (notReadyReason) throw new ServiceUnavailableException(`Not ready: ${notReadyReason}.`);
    return { status: 'ready' };
  }
}
