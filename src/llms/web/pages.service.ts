import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { ToolFailure } from '../../common/tool-error';
import type { ConvertedPage } from '../text/html-to-markdown';
import { askOnce } from '../thread';
import { type Download, isHtml, missingFileBeside, readText, stubMessage } from './download-cache';
import { Downloads } from './downloads.service';

export interface Page {
  /** After redirects of every kind. */
  readonly url: string;
  readonly text: string;
  readonly staleNote?: string;
}

const MAX_REFRESHES = 3;
const MAX_CACHED_CHARACTERS = 20_000_000;
/** An empty single-page app has at most a title and a request to turn on JavaScript. */
const SHELL_CHARACTERS = 200;
const BINARY = /^(image\/(?!svg)|audio|video|font|application\/(pdf|zip|gzip))/i;

const markdownOf = (download: Download): Promise<ConvertedPage> => askOnce('web/html', download);

/** Turns a URL into markdown. */
@Injectable()
export class Pages {
  private readonly pages = new LRUCache<string, ConvertedPage>({
    maxSize: MAX_CACHED_CHARACTERS,
    sizeCalculation: ({ markdown }) => markdown.length + 1000,
  });

  constructor(private readonly downloads: Downloads) {}

  async read(url: string, refreshes = 0): Promise<Page> {
    const download = await this.downloads.get(url);
    const page = this.pages.get(download.version) ?? (await this.convert(url, download));
    this.pages.set(download.version, page);

    if (page.refresh && page.refresh !== download.url) {
      if (refreshes < MAX_REFRESHES) return this.read(page.refresh, refreshes + 1);
      throw new ToolFailure(`${url} redirects by meta refresh more than ${MAX_REFRESHES} times.`);
    }
    const alternate =
      page.alternate && (await this.downloads.get(page.alternate).catch(() => undefined));
    if (alternate && !isHtml(alternate)) {
      return { url: alternate.url, text: readText(alternate), staleNote: alternate.staleNote };
    }
    if (!page.markdown.trim()) throw new ToolFailure(`${url} has no text; it may need JavaScript.`);
    return { url: download.url, text: page.markdown, staleNote: download.staleNote };
  }

  private async convert(url: string, download: Download): Promise<ConvertedPage> {
    if (!isHtml(download)) {
      const markdown = BINARY.test(download.contentType) ? '\0' : readText(download);
      if (!markdown.includes('\0')) return { markdown };
      throw new ToolFailure(`${url} is not text, but ${download.contentType || 'binary data'}.`);
    }
    const page = await markdownOf(download);
    if (page.refresh || download.staleNote || !(await this.isStub(url, page))) return page;
    await this.downloads.forget(url);
    throw new ToolFailure(
      `${stubMessage(url)} Look for the page in llms_index, or add .md to its URL.`,
    );
  }

  /** A site that answers every path may still have real pages, which differ from its fallback page. */
  private async isStub(url: string, { markdown }: ConvertedPage): Promise<boolean> {
    const other = await this.downloads.get(missingFileBeside(url)).catch(() => undefined);
    if (!other) return false;
    // The home page is what such a site often shows for a path that it lacks.
    const isHomePage = new URL(url).pathname === '/' && markdown.length >= SHELL_CHARACTERS;
    if (isHomePage) return false;
    if (!isHtml(other)) return markdown.length < SHELL_CHARACTERS;
    return (await markdownOf({ ...other, url })).markdown === markdown;
  }
}
