import { Controller, Get, ServiceUnavailableException } from '@nestjs/common';
import { Access } from '../http/access.decorator';
import { Operation } from '../http/operation';
import { ReadinessService } from './readiness.service';

@Controller()
export class HealthController {
  constructor(private readonly readiness: ReadinessService) {}

  @Get('healthz')
  @Access('anyone')
  @Operation({ summary: 'Whether the process serves', returns: 'application/json' })
  alive(): { status: 'ok' } {
    return { status: 'ok' };
  }

  @Get('readyz')
  @Access('anyone')
  @Operation({ summary: 'Whether the stored uploads are published', returns: 'application/json' })
  ready(): { status: 'ready' } {
    const { obstacle } = this.readiness;
    if (obstacle) throw new ServiceUnavailableException(`Not ready: ${obstacle}.`);
    return { status: 'ready' };
  }
}
