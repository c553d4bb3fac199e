import { Controller, Get } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../http/access.decorator';
import { OpenApiService } from './openapi.service';

@Controller()
export class OpenApiController {
  constructor(private readonly openApi: OpenApiService) {}

  /** This description. */
  @Get('openapi.json')
  @Access('call')
  @ApiOkResponse({ content: { 'application/json': {} } })
  read(): object {
    return this.openApi.read();
  }
}
