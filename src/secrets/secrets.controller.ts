import { Controller, Delete, Get, HttpCode, Param, Put, Query, Req } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { CurrentCaller } from '../access/access.guard';
import type { Caller } from '../access/caller';
import { Access } from '../http/access.decorator';
import { readSmallBody } from '../http/json-body';
import { Operation } from '../http/operation';
import { type Page, pageOf, PageQuery, pageSchema } from '../http/paging';
import { secretIn } from './secret-body';
import { SecretDto, SecretNameDto } from './secret.dto';
import { SecretsService, type SecretSummary } from './secrets.service';

const summary = z.object({
  name: z.string(),
  updated_at: z.string(),
  used_by: z.array(z.string()),
});

@Controller('api/v1/secrets')
export class SecretsController {
  constructor(private readonly secrets: SecretsService) {}

  @Get()
  @Access('admin')
  @Operation({
    summary: 'List the names of the secrets',
    query: PageQuery,
    returns: pageSchema(summary),
  })
  async list(@Query() query: PageQuery): Promise<Page<SecretSummary>> {
    return pageOf(await this.secrets.list(), ({ name }) => name, query);
  }

  @Put(':name')
  @Access('admin')
  @HttpCode(204)
  @Operation({
    summary: 'Set a secret; the body may also be the bare value',
    params: SecretNameDto,
    body: SecretDto,
  })
  async set(
    @Param() { name }: SecretNameDto,
    @Req() request: FastifyRequest,
    @CurrentCaller() caller: Caller,
  ): Promise<void> {
    await this.secrets.set(
      name,
      secretIn(await readSmallBody(request), request.headers['content-type']),
      caller,
    );
  }

  @Delete(':name')
  @Access('admin')
  @HttpCode(204)
  @Operation({ summary: 'Delete a secret that no policy names', params: SecretNameDto })
  delete(@Param() { name }: SecretNameDto, @CurrentCaller() caller: Caller): Promise<void> {
    return this.secrets.delete(name, caller);
  }
}
