import {
  Body,
  Controller,
  Delete,
  Get,
  Headers,
  HttpCode,
  Param,
  Put,
  UseInterceptors,
} from '@nestjs/common';
import { ApiBody, ApiHeader, ApiOkResponse } from '@nestjs/swagger';
import { z } from 'zod';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { UploadStateService } from '../lifecycle/upload-state.service';
import { PolicyDto } from '../policy/policy.dto';
import { UploadQueryService } from './upload-query.service';
import { dataUsage, IF_MATCH, NameParams } from './uploads.dto';

const policy = z.record(z.string(), z.unknown());

@Controller('api/v1/tools/:name')
export class PolicyController {
  constructor(
    private readonly state: UploadStateService,
    private readonly queries: UploadQueryService,
  ) {}

  /** Read an upload's policy. */
  @Get('policy')
  @Access('admin')
  @ApiOkResponse({ standardSchema: policy })
  read(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<object> {
    return this.queries.policy(caller, name);
  }

  /** Replace an upload's policy; a field that is left out gets its default. */
  @Put('policy')
  @Access('admin')
  @ApiHeader(IF_MATCH)
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ required: false, type: PolicyDto })
  @ApiOkResponse({ standardSchema: policy })
  async put(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Body() dto: PolicyDto,
    @Headers('if-match') ifMatch?: string,
  ): Promise<object> {
    await this.state.setPolicy(caller, name, dto, ifMatch);
    return this.queries.policy(caller, name);
  }

  /** Measure an upload's /data on this server. */
  @Get('data')
  @Access('author')
  @ApiOkResponse({ standardSchema: dataUsage })
  data(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<{ bytes: number }> {
    return this.queries.data(caller, name);
  }

  /** Empty an upload's /data on this server. */
  @Delete('data')
  @Access('author')
  @HttpCode(204)
  clearData(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<void> {
    return this.state.clearData(caller, name);
  }
}
