import {
  Body,
  Controller,
  Get,
  HttpCode,
  Param,
  Post,
  Query,
  UseInterceptors,
} from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import {
  type KeyRights,
  keyRights,
  PreviewDto,
  type RightsPreview,
  rightsPreview,
  type WhoCan,
  whoCan,
  WhoCanQuery,
} from './rights.dto';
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

  /** What a key or a role with these fields could do, and why not more. It changes nothing. */
  @Post('rights-preview')
  @Access('admin')
  @HttpCode(200)
  @UseInterceptors(JsonInterceptor)
  @ApiOkResponse({ standardSchema: rightsPreview })
  preview(@Body() dto: PreviewDto): Promise<RightsPreview> {
    return this.rights.preview(dto);
  }

  /** The keys and roles that can run a tool on a host, directly or through runbooks. */
  @Get('who-can')
  @Access('admin')
  @ApiOkResponse({ standardSchema: whoCan })
  whoCan(@Query() query: WhoCanQuery): Promise<WhoCan> {
    return this.rights.whoCan(query);
  }
}
