import { Controller, Get, ServiceUnavailableException } from '@nestjs/common';
import { Access } from '../access/access.guard';
import { ReadinessService } from './readiness.service';

@Controller()
export class HealthController {
  constructor(private readonly readiness: ReadinessService) {}

  @Get('healthz')
  @Access('anyone')
  alive(): { status: 'ok' } {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Access('anyone')
  ready(): { status: 'ready' } {
    const { obstacle } = this.readiness;
    if (obstacle) throw new ServiceUnavailableException(`Not ready: ${obstacle}.`);
    return { status: 'ready' };
  }
}
