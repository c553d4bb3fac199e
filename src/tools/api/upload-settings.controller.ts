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
import { ApiBody, ApiHeader, ApiOkResponse, ApiTags } from '@nestjs/swagger';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { UploadsService } from '../lifecycle/uploads.service';
import { PolicyDto } from '../policy/policy.dto';
import { UploadQueryService } from './upload-query.service';
import { dataUsage, definition, IF_MATCH, NameParams } from './uploads.dto';

/** What an upload keeps through all its versions: its policy and its `/data`. */
@Controller('api/v1/tools')
@ApiTags('Uploads')
export class UploadSettingsController {
  constructor(
    private readonly uploads: UploadsService,
    private readonly queries: UploadQueryService,
  ) {}

  /** Read an upload's policy. */
  @Get(':name/policy')
  @Access('admin')
  @ApiOkResponse({ standardSchema: definition })
  policy(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<object> {
    return this.queries.policy(caller, name);
  }

  /** Replace an upload's policy; a field that is left out gets its default. */
  @Put(':name/policy')
  @Access('admin')
  @ApiHeader(IF_MATCH)
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ required: false, type: PolicyDto })
  @ApiOkResponse({ standardSchema: definition })
  async setPolicy(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Body() dto: PolicyDto,
    @Headers('if-match') ifMatch?: string,
  ): Promise<object> {
    await this.uploads.setPolicy(caller, name, dto, ifMatch);
    return this.queries.policy(caller, name);
  }

  /** Measure an upload's /data on this server. */
  @Get(':name/data')
  @Access('author')
  @ApiOkResponse({ standardSchema: dataUsage })
  data(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<{ bytes: number }> {
    return this.queries.data(caller, name);
  }

  /** Empty an upload's /data on every replica, and end its workers. */
  @Delete(':name/data')
  @Access('author')
  @HttpCode(204)
  clearData(@CurrentCaller() caller: Caller, @Param() { name }: NameParams): Promise<void> {
    return this.uploads.clearData(caller, name);
  }
}
