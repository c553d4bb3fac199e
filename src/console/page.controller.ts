import { Controller, Get, Param, Req, Res } from '@nestjs/common';
import { IsString } from 'class-validator';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Access } from '../http/access.decorator';
import { Operation } from '../http/operation';
import { AssetsService } from './assets.service';
import { PAGE, PAGE_HEADERS } from './page';

class AssetParams {
  @IsString()
  readonly file!: string;
}

@Controller()
export class PageController {
  constructor(private readonly assets: AssetsService) {}

  @Get()
  @Access('anyone')
  @Operation({ summary: 'The console', returns: 'text/html' })
  page(@Res({ passthrough: true }) reply: FastifyReply): string {
    reply.headers(PAGE_HEADERS).type('text/html; charset=utf-8');
    return PAGE;
  }

  @Get('assets/:file')
  @Access('anyone')
  @Operation({ summary: "One of the console's files", params: AssetParams, returns: '*/*' })
  async asset(
    @Param() { file }: AssetParams,
    @Req() { headers }: FastifyRequest,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const { type, etag, body, gzipped } = await this.assets.get(file);
    reply.headers({ ...PAGE_HEADERS, ETag: etag, Vary: 'Accept-Encoding' }).type(type);
    if (headers['if-none-match'] === etag) await reply.status(304).send();
    else if (!/\bgzip\b/.test(String(headers['accept-encoding']))) await reply.send(body);
    else await reply.header('Content-Encoding', 'gzip').send(gzipped);
  }
}
