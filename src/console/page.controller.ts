import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { Controller, Get, Param, Req, Res } from '@nestjs/common';
import { ApiOkResponse } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { NotFoundError } from '../common/refusals';
import { sha256 } from '../common/sha256';
import { Access } from '../http/access.decorator';
import { API_DOCS_HEADERS, apiDocsPage, PAGE, PAGE_HEADERS } from './page';

/** Written by web/build.mjs. */
const DIRECTORY = join(__dirname, 'assets');

const MEDIA_TYPES: Readonly<Record<string, string>> = {
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

type Asset = Readonly<{ etag: string; body: Buffer; gzipped: Buffer }>;

async function loadAsset(name: string): Promise<Asset> {
  // Only a name from the listing becomes a path.
  const names = await readdir(DIRECTORY).catch((): string[] => []);
  if (!names.includes(name)) throw new NotFoundError('The console has no such file.');
  const body = await readFile(join(DIRECTORY, name));
  const etag = `W/"${sha256(body).slice(0, 32)}"`;
  return { etag, body, gzipped: await promisify(gzip)(body) };
}

@Controller()
export class PageController {
  /** The bundled files, each read when it is first asked for. */
  private readonly assets = new Map<string, Asset>();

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
    const asset = this.assets.get(file) ?? (await loadAsset(file));
    this.assets.set(file, asset);
    const { etag, body, gzipped } = asset;
    const type = MEDIA_TYPES[extname(file)] ?? 'text/plain; charset=utf-8';
    reply.headers({ ...PAGE_HEADERS, ETag: etag, Vary: 'Accept-Encoding' }).type(type);
    if (headers['if-none-match'] === etag) await reply.status(304).send();
    else if (!/\bgzip\b/.test(String(headers['accept-encoding']))) await reply.send(body);
    else await reply.header('Content-Encoding', 'gzip').send(gzipped);
  }
}
