import { Controller, Delete, Get, Headers, HttpCode, Param, Put } from '@nestjs/common';
import { z } from 'zod';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { JsonBody } from '../../http/json-body';
import { Operation } from '../../http/operation';
import { UploadStateService } from '../lifecycle/upload-state.service';
import { PolicyDto } from '../policy/policy.dto';
import { UploadViews } from './upload-views.service';
import { dataUsage } from './upload.views';
import { NameParams } from './uploads.dto';

const policy = z.record(z.string(), z.unknown());

@Controller('api/v1/tools/:name')
export class PolicyController {
  constructor(
    private readonly state: UploadStateService,
    private readonly views: UploadViews,
  ) {}

  @Get('policy')
  @Access('admin')
  @Operation({ summary: "Read an upload's policy", params: NameParams, returns: policy })
  read(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<object> {
    return this.views.policy(caller, name);
  }

  @Put('policy')
  @Access('admin')
  @Operation({
    summary:
      "Replace an upload's policy; a field that is left out gets its default. Takes the upload's ETag as If-Match",
    params: NameParams,
    body: PolicyDto,
    returns: policy,
  })
  async put(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @JsonBody(PolicyDto) given: PolicyDto,
    @Headers('if-match') ifMatch?: string,
  ): Promise<object> {
    await this.state.setPolicy(caller, name, given, ifMatch);
    return this.views.policy(caller, name);
  }

  @Get('data')
  @Access('author')
  @Operation({
    summary: "Measure an upload's /data on this server",
    params: NameParams,
    returns: dataUsage,
  })
  data(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<{ bytes: number }> {
    return this.views.data(caller, name);
  }

  @Delete('data')
  @Access('author')
  @HttpCode(204)
  @Operation({ summary: "Empty an upload's /data on this server", params: NameParams })
  clearData(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<void> {
    return this.state.clearData(caller, name);
  }
}
