import {
  Body,
  Controller,
  Delete,
  Get,
  Headers,
  HttpCode,
  Param,
  Post,
  Put,
  Query,
  Res,
  UseInterceptors,
} from '@nestjs/common';
import {
  ApiBody,
  ApiConsumes,
  ApiCreatedResponse,
  ApiHeader,
  ApiOkResponse,
} from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Access } from '../../http/access.decorator';
import { JsonInterceptor } from '../../http/body';
import { type Page, PageQuery, pageSchema } from '../../http/page.dto';
import { UploadStateService } from '../lifecycle/upload-state.service';
import { UploadsService } from '../lifecycle/uploads.service';
import { parseUpload, type UploadBody, UploadInterceptor } from './upload-body';
import { UploadViews } from './upload-views.service';
import * as views from './upload.views';
import {
  DeleteQuery,
  IF_MATCH,
  ListQuery,
  NameParams,
  PutQuery,
  RollbackDto,
  VersionParams,
} from './uploads.dto';

function withETag<View extends { etag: string }>(reply: FastifyReply, view: View): View {
  reply.header('ETag', view.etag);
  return view;
}

@Controller('api/v1/tools')
export class UploadsController {
  constructor(
    private readonly uploads: UploadsService,
    private readonly state: UploadStateService,
    private readonly views: UploadViews,
  ) {}

  /** List uploads. */
  @Get()
  @Access('author')
  @ApiOkResponse({ standardSchema: pageSchema(views.uploadSummary) })
  list(
    @CurrentCaller() caller: Caller,
    @Query() query: ListQuery,
  ): Promise<Page<views.UploadSummary>> {
    return this.views.list(caller, query);
  }

  /** Read an upload, with its code. */
  @Get(':name')
  @Access('author')
  @ApiOkResponse({ standardSchema: views.uploadDetail })
  async read(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<views.UploadDetail> {
    return withETag(reply, await this.views.detail(caller, name));
  }

  /** Add or replace an upload. */
  @Put(':name')
  @Access('author')
  @ApiHeader(IF_MATCH)
  @ApiHeader({
    name: 'if-none-match',
    required: false,
    description: '`*` refuses to replace an upload',
  })
  @UseInterceptors(UploadInterceptor)
  @ApiConsumes('text/plain')
  @ApiBody({ schema: { type: 'string', description: 'A Python file' } })
  @ApiOkResponse({ standardSchema: views.savedUpload })
  @ApiCreatedResponse({ standardSchema: views.savedUpload })
  async put(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { dry_run, policy }: PutQuery,
    @Body() body: UploadBody,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('if-match') ifMatch?: string,
    @Headers('if-none-match') ifNoneMatch?: string,
  ): Promise<views.SavedUploadView> {
    const sent = await parseUpload(body, policy);
    const submission = { name, ...sent, ifMatch, replace: ifNoneMatch?.trim() !== '*' };
    if (dry_run) return this.views.checked(await this.uploads.check(caller, submission));
    const saved = await this.uploads.submit(caller, submission);
    return withETag(reply.status(saved.created ? 201 : 200), this.views.saved(saved));
  }

  /** Remove an upload. */
  @Delete(':name')
  @Access('author')
  @HttpCode(204)
  @ApiHeader(IF_MATCH)
  remove(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { purge }: DeleteQuery,
    @Headers('if-match') ifMatch?: string,
  ): Promise<void> {
    return this.state.remove(caller, name, { purge, ifMatch });
  }

  /** Serve an upload again. */
  @Post(':name/enable')
  @Access('author')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: views.uploadDetail })
  async enable(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
  ): Promise<views.UploadDetail> {
    await this.state.setEnabled(caller, name, true);
    return this.views.detail(caller, name);
  }

  /** Stop serving an upload, and keep it. */
  @Post(':name/disable')
  @Access('author')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: views.uploadDetail })
  async disable(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
  ): Promise<views.UploadDetail> {
    await this.state.setEnabled(caller, name, false);
    return this.views.detail(caller, name);
  }

  /** List the versions, newest first. */
  @Get(':name/versions')
  @Access('author')
  @ApiOkResponse({ standardSchema: pageSchema(views.versionSummary) })
  versions(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() query: PageQuery,
  ): Promise<Page<views.VersionSummary>> {
    return this.views.versions(caller, name, query);
  }

  /** Read one version, with its code. */
  @Get(':name/versions/:version')
  @Access('author')
  @ApiOkResponse({ standardSchema: views.versionDetail })
  version(
    @CurrentCaller() caller: Caller,
    @Param() { name, version }: VersionParams,
  ): Promise<views.VersionDetail> {
    return this.views.version(caller, name, version);
  }

  /** Go back to the previous version, or to a given one. */
  @Post(':name/rollback')
  @Access('author')
  @HttpCode(200)
  @ApiHeader(IF_MATCH)
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ required: false, type: RollbackDto })
  @ApiOkResponse({ standardSchema: views.savedUpload })
  async rollBack(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Body() { version }: RollbackDto,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('if-match') ifMatch?: string,
  ): Promise<views.SavedUploadView> {
    return withETag(
      reply,
      this.views.saved(await this.uploads.rollBack(caller, name, version, ifMatch)),
    );
  }
}
