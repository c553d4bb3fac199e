import { unescape } from 'node:querystring';
import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../common/tool-error';
import { Settings } from '../config/settings';
import { retryIfChanged } from './search/index-store.service';
import { SearchService } from './search.service';
import { Indexes, type Sibling } from './sources/indexes.service';
import { SourcesService } from './sources/sources.service';
import { isFullText } from './text/full-text-url';
import { paginate, withNote } from './text/paging';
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

/** Indexes, pages and sections, in parts that fit a reply. */
@Injectable()
export class ReadingService {
  constructor(
    private readonly sources: SourcesService,
    private readonly indexes: Indexes,
    private readonly pages: Pages,
    private readonly searches: SearchService,
    private readonly settings: Settings,
  ) {}

  async index(name: string, offset: number): Promise<string> {
    const source = await this.sources.addressOf(name);
    const { index, markdown } = await retryIfChanged(async () => {
      const loaded = await this.indexes.load(source.index);
      return { index: loaded, markdown: await this.indexes.markdown(loaded) };
    });
    const siblings = (await this.indexes.siblings(index)).map(siblingLine).join('\n');
    const text = markdown + (siblings && `\n\n## Other files of this source\n\n${siblings}`);
    return this.reply({ ...index, text }, index.url, offset);
  }

  async fetch(url: string, offset: number): Promise<string> {
    return this.reply(await this.read(url), url, offset);
  }

  /** The whole text of a page, or of the section that its fragment names. */
  async read(url: string): Promise<Pick<Page, 'text' | 'staleNote'>> {
    const [file = '', anchor] = url.split('#');
    if (isFullText(url)) {
      if (!anchor) refuseWhole(url);
      return this.searches.section(file, unescape(anchor));
    }
    const page = await this.pages.read(url);
    if (isFullText(page.url)) refuseWhole(url);
    return anchor ? this.part(page, file, unescape(anchor)) : page;
  }

  /** As in a browser, a fragment that names nothing gives the whole page. */
  private async part(page: Page, url: string, fragment: string): Promise<Page> {
    const request = { text: page.text, url: page.url, fragment };
    const part = await askOnce<string | undefined>('text/fragment', request);
    const text =
      part === undefined
        ? withNote(`No heading matches #${fragment}, so this is the whole page.`, page.text)
        : `${part}\n\n[This is one section of ${url}]`;
    return { ...page, text };
  }

  private reply(page: { text: string; staleNote?: string }, url: string, offset: number): string {
    return withNote(page.staleNote, paginate(page.text, url, offset, this.settings.llms.pageChars));
  }
}
