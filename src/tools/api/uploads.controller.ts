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
import type { Submission } from '../lifecycle/next-version';
import { SubmissionsService } from '../lifecycle/submissions.service';
import { UploadsService } from '../lifecycle/uploads.service';
import { parseUpload, type UploadBody, UploadInterceptor } from './upload-body';
import { UploadQueryService } from './upload-query.service';
import {
  DeleteQuery,
  DryRunQuery,
  IF_MATCH,
  ListQuery,
  NameParams,
  PutQuery,
  RollbackDto,
  savedUpload,
  SaveQuery,
  SourceDto,
  type SavedUploadResponse,
  uploadDetail,
  type UploadDetail,
  uploadSummary,
  type UploadSummary,
  versionDetail,
  type VersionDetail,
  VersionParams,
  versionSummary,
  type VersionSummary,
} from './uploads.dto';

const IF_NONE_MATCH = {
  name: 'if-none-match',
  required: false,
  description: '`*` refuses to replace an upload',
};

function withETag<Upload extends { etag: string }>(reply: FastifyReply, upload: Upload): Upload {
  reply.header('ETag', upload.etag);
  return upload;
}

@Controller('api/v1/tools')
export class UploadsController {
  constructor(
    private readonly uploads: UploadsService,
    private readonly submissions: SubmissionsService,
    private readonly queries: UploadQueryService,
  ) {}

  /** List uploads. */
  @Get()
  @Access('author', 'deploy')
  @ApiOkResponse({ standardSchema: pageSchema(uploadSummary) })
  list(@CurrentCaller() caller: Caller, @Query() query: ListQuery): Promise<Page<UploadSummary>> {
    return this.queries.list(caller, query);
  }

  /** Read an upload, with its code. */
  @Get(':name')
  @Access('author', 'deploy')
  @ApiOkResponse({ standardSchema: uploadDetail })
  async read(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<UploadDetail> {
    return withETag(reply, await this.queries.detail(caller, name));
  }

  /** Add or replace an upload. */
  @Put(':name')
  @Access('author', 'deploy')
  @ApiHeader(IF_MATCH)
  @ApiHeader(IF_NONE_MATCH)
  @UseInterceptors(UploadInterceptor)
  @ApiConsumes('text/plain')
  @ApiBody({ schema: { type: 'string', description: 'A Python file' } })
  @ApiOkResponse({ standardSchema: savedUpload })
  @ApiCreatedResponse({ standardSchema: savedUpload })
  async put(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { dry_run, policy, prefix, upgrade }: PutQuery,
    @Body() body: UploadBody,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('if-match') ifMatch?: string,
    @Headers('if-none-match') ifNoneMatch?: string,
  ): Promise<SavedUploadResponse> {
    const sent = await parseUpload(body, policy);
    const replace = ifNoneMatch?.trim() !== '*';
    return this.save(caller, { name, ...sent, prefix, upgrade, ifMatch, replace }, reply, dry_run);
  }

  /** Add or replace an upload that is a project, a published server or a remote server. */
  @Put(':name/source')
  @Access('deploy')
  @ApiHeader(IF_MATCH)
  @ApiHeader(IF_NONE_MATCH)
  @UseInterceptors(JsonInterceptor)
  @ApiOkResponse({ standardSchema: savedUpload })
  @ApiCreatedResponse({ standardSchema: savedUpload })
  async putSource(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { dry_run, upgrade }: SaveQuery,
    @Body() dto: SourceDto,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('if-match') ifMatch?: string,
    @Headers('if-none-match') ifNoneMatch?: string,
  ): Promise<SavedUploadResponse> {
    const sent = await this.submissions.ofSource(caller, name, dto);
    const replace = ifNoneMatch?.trim() !== '*';
    return this.save(caller, { name, ...sent, upgrade, ifMatch, replace }, reply, dry_run);
  }

  /** Move an upload to its newest packages, or to what its remote server declares now. */
  @Post(':name/upgrade')
  @Access('author', 'deploy')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: savedUpload })
  async upgrade(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() { dry_run }: DryRunQuery,
  ): Promise<SavedUploadResponse> {
    const saved = await this.uploads.upgrade(caller, name, dry_run);
    return dry_run ? this.queries.checked(saved) : this.queries.saved(saved);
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
    return this.uploads.remove(caller, name, { purge, ifMatch });
  }

  /** Serve an upload again. */
  @Post(':name/enable')
  @Access('author')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: uploadDetail })
  async enable(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
  ): Promise<UploadDetail> {
    await this.uploads.setEnabled(caller, name, true);
    return this.queries.detail(caller, name);
  }

  /** Stop serving an upload, and keep it. */
  @Post(':name/disable')
  @Access('author')
  @HttpCode(200)
  @ApiOkResponse({ standardSchema: uploadDetail })
  async disable(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
  ): Promise<UploadDetail> {
    await this.uploads.setEnabled(caller, name, false);
    return this.queries.detail(caller, name);
  }

  /** List the versions, newest first. */
  @Get(':name/versions')
  @Access('author', 'deploy')
  @ApiOkResponse({ standardSchema: pageSchema(versionSummary) })
  versions(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Query() query: PageQuery,
  ): Promise<Page<VersionSummary>> {
    return this.queries.versions(caller, name, query);
  }

  /** Read one version, with its code. */
  @Get(':name/versions/:version')
  @Access('author', 'deploy')
  @ApiOkResponse({ standardSchema: versionDetail })
  version(
    @CurrentCaller() caller: Caller,
    @Param() { name, version }: VersionParams,
  ): Promise<VersionDetail> {
    return this.queries.version(caller, name, version);
  }

  /** Go back to the previous version, or to a given one. */
  @Post(':name/rollback')
  @Access('author')
  @HttpCode(200)
  @ApiHeader(IF_MATCH)
  @UseInterceptors(JsonInterceptor)
  @ApiBody({ required: false, type: RollbackDto })
  @ApiOkResponse({ standardSchema: savedUpload })
  async rollBack(
    @CurrentCaller() caller: Caller,
    @Param() { name }: NameParams,
    @Body() { version }: RollbackDto,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Headers('if-match') ifMatch?: string,
  ): Promise<SavedUploadResponse> {
    const saved = await this.uploads.rollBack(caller, name, version, ifMatch);
    return withETag(reply, this.queries.saved(saved));
  }

  private async save(
    caller: Caller,
    submission: Submission,
    reply: FastifyReply,
    dryRun = false,
  ): Promise<SavedUploadResponse> {
    if (dryRun) return this.queries.checked(await this.uploads.check(caller, submission));
    const saved = await this.uploads.submit(caller, submission);
    return withETag(reply.status(saved.previous ? 200 : 201), this.queries.saved(saved));
  }
}
