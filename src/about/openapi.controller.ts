import { Controller, Get } from '@nestjs/common';
import { DiscoveryService } from '@nestjs/core';
import { Access } from '../http/access.decorator';
import { Operation } from '../http/operation';

@Controller()
export class OpenApiController {
  private document?: object;

  constructor(private readonly discovery: DiscoveryService) {}

  @Get('openapi.json')
  @Access('call')
  @Operation({ summary: 'This description', returns: 'application/json' })
  async read(): Promise<object> {
    const { describeApi } = await import('./openapi.js');
    return (this.document ??= describeApi(
      this.discovery.getControllers().flatMap(({ metatype }) => metatype ?? []),
    ));
  }
}
