import { Controller, Get, ServiceUnavailableException } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../http/access.decorator';
import { ReadinessService } from './readiness.service';

@Controller()
export class HealthController {
  constructor(private readonly readiness: ReadinessService) {}

  /** Whether the process serves. */
  @Get('healthz')
  @Access('anyone')
  @ApiOkResponse({ content: { 'application/json': {} } })
  alive(): { status: 'ok' } {
    return { status: 'ok' };
  }

  /** Whether the stored uploads are published. */
  @Get('readyz')
  @Access('anyone')
  @ApiOkResponse({ content: { 'application/json': {} } })
  ready(): { status: 'ready' } {
    const { notReadyReason } = this.readiness;
    if (notReadyReason) throw new ServiceUnavailableException(`Not ready: ${notReadyReason}.`);
    return { status: 'ready' };
  }
}
