import { Controller, Get, Param, Req, Res } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { Access } from '../http/access.decorator';
import { AssetsService } from './assets.service';
import { API_DOCS_HEADERS, apiDocsPage, PAGE, PAGE_HEADERS } from './page';

@Controller()
export class PageController {
  constructor(private readonly assets: AssetsService) {}

  /** The console. */
  @Get()
  @Access('anyone')
  @ApiOkResponse({ content: { 'text/html': {} } })
  page(@Res({ passthrough: true }) reply: FastifyReply): string {
    reply.headers(PAGE_HEADERS).type('text/html; charset=utf-8');
    return PAGE;
  }

  /** A page that shows this description. */
  @Get('api/docs')
  // The page holds nothing: it fetches /openapi.json, with a key where that needs one.
  @Access('anyone')
  @ApiOkResponse({ content: { 'text/html': {} } })
  apiDocs(@Req() { url }: FastifyRequest, @Res({ passthrough: true }) reply: FastifyReply): string {
    reply.headers(API_DOCS_HEADERS).type('text/html; charset=utf-8');
    return apiDocsPage(/^[^?]*\/(\?|$)/.test(url) ? '../..' : '..');
  }

  /** One of the console's files. */
  @Get('assets/:file')
  @Access('anyone')
  @ApiOkResponse({ content: { '*/*': {} } })
  async asset(
    @Param('file') file: string,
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
