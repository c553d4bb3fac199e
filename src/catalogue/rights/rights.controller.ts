import { Controller, Get, Param, Query } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../../http/access.decorator';
import { type KeyRights, keyRights, type WhoCan, whoCan, WhoCanQuery } from './rights.dto';
import { RightsService } from './rights.service';

@Controller('api/v1')
export class RightsController {
  constructor(private readonly rights: RightsService) {}

  /** What a key can do, and which role or runbook allows each thing. */
  @Get('keys/:id/rights')
  @Access('admin')
  @ApiOkResponse({ standardSchema: keyRights })
  ofKey(@Param('id') id: string): Promise<KeyRights> {
    return this.rights.ofKey(id);
  }

  /** The keys and roles that can run a tool on a host, directly or through runbooks. */
  @Get('who-can')
  @Access('admin')
  @ApiOkResponse({ standardSchema: whoCan })
  whoCan(@Query() query: WhoCanQuery): Promise<WhoCan> {
    return this.rights.whoCan(query);
  }
}
