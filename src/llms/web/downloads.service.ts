import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { Injectable, Logger } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { type Download, DownloadCache, isUnwritable } from './download-cache';
import { HttpsClient, type Reply, SiteDownError } from './https-client.service';

/** What a site says of a URL, without its body. */
export interface Probe {
  readonly status: number;
  readonly contentType: string;
  readonly size?: number;
}

/** Memory holds the largest download and this much more, for the site's llms.txt. */
const SPARE_MEMORY_BYTES = 10_000_000;

function decompressed(response: IncomingMessage): Readable {
  const encoding = response.headers['content-encoding']?.toLowerCase() ?? '';
  if (!/^(br|deflate|(x-)?gzip)$/.test(encoding)) return response;
  const decoder = encoding === 'br' ? createBrotliDecompress() : createUnzip();
  // An error reaches whoever reads the last stream.
  return pipeline(response, decoder, () => undefined);
}

function probeOf({ status, response: { headers } }: Reply): Probe {
  const size = headers['content-encoding'] ? undefined : Number(headers['content-length']);
  return { status, contentType: headers['content-type'] ?? '', size: size || undefined };
}

/** Downloads through the cache. Only successes are kept, so a page that appears is seen at once. */
@Injectable()
export class Downloads {
  readonly cache: DownloadCache;
  private readonly logger = new Logger(Downloads.name);
  private readonly pending = new Map<string, Promise<Download>>();

  constructor(
    private readonly client: HttpsClient,
    private readonly settings: Settings,
  ) {
    const directory = join(settings.paths.cache, 'llms', 'downloads');
    const { cacheBytes, maxBytes } = settings.llms;
    this.cache = new DownloadCache(directory, cacheBytes, maxBytes + SPARE_MEMORY_BYTES);
  }

  async get(address: string, { revalidate = false } = {}): Promise<Download> {
    const url = this.client.check(address).href;
    const cached = this.cache.find(url);
    // A host that was allowed when the copy was made may no longer be.
    if (cached) this.client.check(cached.url);
    const age = cached ? Math.abs(Date.now() - cached.checkedAt) : Infinity;
    if (cached && !revalidate && age < this.settings.llms.freshSeconds * 1000) return cached;

    const download =
      this.pending.get(url) ?? this.refresh(url, cached).finally(() => this.pending.delete(url));
    this.pending.set(url, download);
    return download;
  }

  /** Never cached. Where a site refuses HEAD, a GET is begun instead. */
  async probe(url: string): Promise<Probe> {
    const headers = { 'Accept-Encoding': 'identity' };
    const head = await this.client.fetch(url, 'HEAD', headers, probeOf);
    const refusesHead = [400, 403, 405, 501].includes(head.status);
    return refusesHead ? this.client.fetch(url, 'GET', headers, probeOf) : head;
  }

  forget(url: string): Promise<void> {
    return this.cache.forget(this.client.check(url).href);
  }

  private async refresh(url: string, cached?: Download): Promise<Download> {
    const headers = {
      ...(cached?.etag && { 'If-None-Match': cached.etag }),
      ...(cached?.lastModified && { 'If-Modified-Since': cached.lastModified }),
    };
    try {
      const fetchTo = (place: 'save' | 'keepInMemory'): Promise<boolean> =>
        this.client.fetch(url, 'GET', headers, (reply) => this.store(url, reply, place, cached));
      // A body is streamed to the disk, so what was read before the disk failed is gone.
      if (!(await fetchTo('save'))) await fetchTo('keepInMemory');
    } catch (error) {
      if (!(cached && error instanceof SiteDownError)) throw error;
      const date = new Date(cached.checkedAt).toISOString().slice(0, 16).replace('T', ' ');
      return { ...cached, staleNote: `This is a stale copy, from ${date} UTC. ${error.message}` };
    }
    const download = this.cache.find(url);
    if (download) return download;
    throw new ToolFailure(`${url} did not stay in the cache. Raise HOSTOPS_MCP_LLMS_CACHE_SIZE.`);
  }

  /** False if the disk is full or read-only. */
  private async store(
    url: string,
    reply: Reply,
    place: 'save' | 'keepInMemory',
    cached?: Download,
  ): Promise<boolean> {
    const { status, response } = reply;
    if (status === 304 && cached) return this.cache.confirm(cached).then(() => true);
    const answer = `${url} answered with HTTP ${status}.`;
    if (status >= 500 || status === 429) throw new SiteDownError(answer);
    if (status >= 300) {
      await this.cache.forget(url);
      throw new ToolFailure(answer);
    }
    const { etag, 'last-modified': lastModified } = response.headers;
    const contentType = response.headers['content-type'] ?? '';
    const header = { url: reply.url, contentType, etag, lastModified };
    try {
      await this.cache[place](url, header, this.capped(url, decompressed(response)));
      return true;
    } catch (error) {
      if (!isUnwritable(error)) throw error;
      this.logger.warn(`A download is kept in memory only: ${(error as Error).message}`);
      return false;
    }
  }

  private async *capped(url: string, body: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    const { maxBytes } = this.settings.llms;
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > maxBytes)
        throw new ToolFailure(`${url} is larger than HOSTOPS_MCP_LLMS_MAX_BYTES=${maxBytes}.`);
      yield chunk;
    }
  }
}
