import {
  Controller,
  Delete,
  Get,
  Headers,
  HttpCode,
  Param,
  Post,
  Put,
  Query,
  Req,
  Res,
} from '@nestjs/common';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { CurrentCaller } from '../../access/access.guard';
import type { Caller } from '../../access/caller';
import { Settings } from '../../config/settings';
import { Access } from '../../http/access.decorator';
import { JsonBody } from '../../http/json-body';
import { Operation } from '../../http/operation';
import { type Page, PageQuery, pageSchema } from '../../http/paging';
import { UploadStateService } from '../lifecycle/upload-state.service';
import { UploadsService } from '../lifecycle/uploads.service';
import { sentSubmission } from './sent-submission';
import { UploadViews } from './upload-views.service';
import * as views from './upload.views';
import {
  DeleteQuery,
  ListQuery,
  NameParams,
  PutQuery,
  RollbackDto,
  VersionParams,
} from './uploads.dto';

function tagged<View extends { etag: string }>(reply: FastifyReply, view: View): View {
  reply.header('ETag', view.etag);
  return view;
}

@Controller('api/v1/tools')
export class UploadsController {
  constructor(
    private readonly uploads: UploadsService,
    private readonly state: UploadStateService,
    private readonly views: UploadViews,
    private readonly settings: Settings,
  ) {}

  @Get()
  @Access('author')
  @Operation({
    summary: 'List uploads',
    query: ListQuery,
    returns: pageSchema(views.uploadSummary),
  })
  list(
    @CurrentCaller() caller: Caller,
    @Query() query: ListQuery,
  ): Promise<Page<views.UploadSummary>> {
    return this.views.list(caller, query);
  }

  @Get(':name')
  @Access('author')
  @Operation({
    summary: 'Read an upload, with its code',
    params: NameParams,
    returns: views.uploadDetail,
  })
  async read(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<views.UploadDetail> {
    return tagged(reply, await this.views.detail(caller, name));
  }

  @Put(':name')
  @Access('author')
  @Operation({
    summary: 'Add or replace an upload; takes If-Match, and If-None-Match: *',
    params: NameParams,
    query: PutQuery,
    body: 'code',
    returns: views.savedUpload,
    alsoStatus: 201,
  })
  async put(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { dry_run, policy }: PutQuery,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<views.SavedUploadView> {
    const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch } = request.headers;
    const sent = await sentSubmission(request, policy, this.settings.limits);
    const submission = { name, ...sent, ifMatch, replace: ifNoneMatch?.trim() !== '*' };
    if (dry_run) return this.views.checked(await this.uploads.check(caller, submission));
    const saved = await this.uploads.submit(caller, submission);
    return tagged(reply.status(saved.created ? 201 : 200), this.views.saved(saved));
  }

  @Delete(':name')
  @Access('author')
  @HttpCode(204)
  @Operation({
    summary: 'Remove an upload; takes If-Match',
    params: NameParams,
    query: DeleteQuery,
  })
  remove(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { purge }: DeleteQuery,
    @Headers('if-match') ifMatch?: string,
  ): Promise<void> {
    return this.state.remove(caller, name, { purge, ifMatch });
  }

  @Post(':name/enable')
  @Access('author')
  @HttpCode(200)
  @Operation({ summary: 'Serve an upload again', params: NameParams, returns: views.uploadDetail })
  async enable(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
  ): Promise<views.UploadDetail> {
    await this.state.setEnabled(caller, name, true);
    return this.views.detail(caller, name);
  }

  @Post(':name/disable')
  @Access('author')
  @HttpCode(200)
  @Operation({
    summary: 'Stop serving an upload, and keep it',
    params: NameParams,
    returns: views.uploadDetail,
  })
  async disable(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
  ): Promise<views.UploadDetail> {
    await this.state.setEnabled(caller, name, false);
    return this.views.detail(caller, name);
  }

  @Get(':name/versions')
  @Access('author')
  @Operation({
    summary: 'List the versions, newest first',
    params: NameParams,
    query: PageQuery,
    returns: pageSchema(views.versionSummary),
  })
  versions(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() query: PageQuery,
  ): Promise<Page<views.VersionSummary>> {
    return this.views.versions(caller, name, query);
  }

  @Get(':name/versions/:version')
  @Access('author')
  @Operation({
    summary: 'Read one version, with its code',
    params: VersionParams,
    returns: views.versionDetail,
  })
  version(
    @CurrentCaller() caller: Caller,
    @Param() { name, version }: VersionParams,
  ): Promise<views.VersionDetail> {
    return this.views.version(caller, name, version);
  }

  @Post(':name/rollback')
  @Access('author')
  @HttpCode(200)
  @Operation({
    summary: 'Go back to the previous version, or to a given one; takes If-Match',
    params: NameParams,
    body: RollbackDto,
    returns: views.savedUpload,
  })
  async rollBack(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @JsonBody(RollbackDto) { version }: RollbackDto,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('if-match') ifMatch?: string,
  ): Promise<views.SavedUploadView> {
    return tagged(
      reply,
      this.views.saved(await this.uploads.rollBack(caller, name, version, ifMatch)),
    );
  }
}
