import { Injectable } from '@nestjs/common';
import type { LRUCache } from 'lru-cache';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { LoadedIndex } from '../sources/indexes.service';
import { Thread, threadCache } from '../thread';
import { type Download, isHtml } from '../web/download';
import { Downloads } from '../web/downloads.service';
import type { FullTextHits } from './full-text';
import type { FullTextRequest } from './full-text.thread';

/** Room in a reply for the lines above the hits. */
const SUMMARY_CHARS = 500;

/** Holds each llms-full.txt that is in use in a thread of its own, so that indexing stalls no call. */
@Injectable()
export class FullTexts {
  private readonly threads: LRUCache<string, Thread<FullTextRequest, unknown>>;
  /** The version of the index whose links a thread has, so that they are copied to it once. */
  private readonly indexVersions = new WeakMap<object, string>();

  constructor(
    private readonly downloads: Downloads,
    private readonly settings: Settings,
  ) {
    // Together, no more text than one file of the largest size.
    this.threads = threadCache((thread) => thread, settings.llms.maxBytes + 1);
  }

  async search(
    url: string,
    query: string,
    index?: LoadedIndex,
  ): Promise<FullTextHits & { staleNote?: string }> {
    const { maxHits, hitChars, pageChars } = this.settings.llms;
    const download = await this.download(url);
    const request = { url, query, maxHits, hitChars, totalChars: pageChars - SUMMARY_CHARS };
    const thread = this.threadOf(download);
    const links = this.indexVersions.get(thread) === index?.version ? undefined : index?.entries;
    if (index) this.indexVersions.set(thread, index.version);
    const found = (await thread.ask({ ...request, links })) as FullTextHits;
    return { ...found, staleNote: download.staleNote };
  }

  async section(url: string, anchor: string): Promise<{ text: string; staleNote?: string }> {
    const download = await this.download(url);
    const text = (await this.threadOf(download).ask({ url, anchor })) as string | undefined;
    if (text !== undefined) return { text, staleNote: download.staleNote };
    throw new ToolFailure(
      `${url} has no section "${anchor}". Find one with llms_search and scope=full.`,
    );
  }

  private async download(url: string): Promise<Download> {
    const download = await this.downloads.get(url);
    if (!isHtml(download)) return download;
    await this.downloads.forget(url);
    throw new ToolFailure(`${url} is an HTML page, not a full text. Search with scope=index.`);
  }

  private threadOf(download: Download): Thread<FullTextRequest, unknown> {
    let thread = this.threads.get(download.version);
    if (!thread || thread.failure) {
      thread = new Thread('search/full-text', download);
      const size = Math.min(download.size, this.settings.llms.maxBytes) + 1;
      this.threads.set(download.version, thread, { size });
    }
    return thread;
  }
}
