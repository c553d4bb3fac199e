import { join } from 'node:path';
import { unescape } from 'node:querystring';
import { Injectable } from '@nestjs/common';
import pLimit from 'p-limit';
import { ToolFailure } from '../common/tool-error';
import { Settings } from '../config/settings';
import { FullTexts } from './search/full-texts.service';
import { Indexes, type Sibling } from './sources/indexes.service';
import { isFullText } from './sources/source';
import { SourcesService } from './sources/sources.service';
import { pieceOf, withNote } from './text/paging';
import { askOnce } from './thread';
import { type Page, Pages } from './web/pages.service';

function siblingLine({ url, size }: Sibling): string {
  const facts = [size && `${size} bytes`, isFullText(url) && 'use llms_search with scope=full'];
  return `- ${[url, facts.filter(Boolean).join('; ')].filter(Boolean).join(': ')}`;
}

function refuseWhole(url: string): never {
  throw new ToolFailure(
    `${url} is a whole site's documentation. Use llms_search with scope=full to get its sections.`,
  );
}

/** Indexes, pages and sections, in pieces that fit a reply. */
@Injectable()
export class ReadingService {
  private readonly inTurn = pLimit(2);

  constructor(
    private readonly sources: SourcesService,
    private readonly indexes: Indexes,
    private readonly pages: Pages,
    private readonly fullTexts: FullTexts,
    private readonly settings: Settings,
  ) {}

  async index(name: string, offset: number): Promise<string> {
    const index = await this.indexes.load((await this.sources.addressOf(name)).index);
    const siblings = (await this.indexes.siblings(index)).map(siblingLine).join('\n');
    const text = index.markdown + (siblings && `\n\n## Other files of this source\n\n${siblings}`);
    return this.piece({ ...index, text }, index.url, offset);
  }

  async fetch(url: string, offset: number): Promise<string> {
    const [file = '', anchor] = url.split('#');
    if (isFullText(url)) {
      if (!anchor) refuseWhole(url);
      return this.piece(await this.fullTexts.section(file, unescape(anchor)), url, offset);
    }
    const page = await this.pages.read(url);
    if (isFullText(page.url)) refuseWhole(url);
    return this.piece(anchor ? await this.part(page, file, unescape(anchor)) : page, url, offset);
  }

  /** As in a browser, a fragment that names nothing gives the whole page. */
  private async part(page: Page, url: string, fragment: string): Promise<Page> {
    const request = { text: page.text, url: page.url, fragment };
    const part = await this.inTurn(() =>
      askOnce<string | undefined>(join(__dirname, 'text/fragment.thread.js'), request),
    );
    const text =
      part === undefined
        ? withNote(`No heading matches #${fragment}, so this is the whole page.`, page.text)
        : `${part}\n\n[This is one section of ${url}]`;
    return { ...page, text };
  }

  private piece(page: { text: string; staleNote?: string }, url: string, offset: number): string {
    return withNote(page.staleNote, pieceOf(page.text, url, offset, this.settings.llms.pageChars));
  }
}
