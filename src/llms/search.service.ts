import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { ToolFailure } from '../common/tool-error';
import { Settings } from '../config/settings';
import type { SearchResult } from './docs.dto';
import { type FullTextHits, hitText } from './search/full-text';
import { DownloadChangedError, IndexStore, retryIfChanged } from './search/index-store.service';
import { Indexes, type LoadedIndex } from './sources/indexes.service';
import type { SourceAddress } from './sources/source';
import { SourcesService } from './sources/sources.service';
import { isFullText } from './text/full-text-url';
import { entryLine } from './text/index-parser';
import { withNote } from './text/paging';
import { type Download, isHtml } from './web/download-cache';
import { Downloads } from './web/downloads.service';

type Searched = LoadedIndex & SourceAddress;
type FoundInFile = FullTextHits & { url: string; notes: string[] };
type FoundInIndexes = SearchResult & { searched: Searched[]; totals: readonly number[] };

/** Room in a reply for the lines above the hits. */
const SUMMARY_CHARS = 500;

@Injectable()
export class SearchService {
  /**
   * The llms.txt last used with each full text's URL, so that a section reports the same page as
   * its hit.
   */
  private readonly indexUrls = new LRUCache<string, string>({ max: 1000 });

  constructor(
    private readonly sources: SourcesService,
    private readonly indexes: Indexes,
    private readonly downloads: Downloads,
    private readonly store: IndexStore,
    private readonly settings: Settings,
  ) {}

  async searchFullText(query: string, name: string | null): Promise<string> {
    if (name === null)
      throw new ToolFailure('scope=full needs a source. llms_list_sources shows them.');
    const { url, total, hits, notes } = await this.findInFullText(query, name);
    const advice =
      total > 0 ? 'To read on, give a Page or Section URL to llms_fetch.' : 'Try other words.';
    const summary = `Sections of ${url} that match (scope: full): ${total}. Shown: ${hits.length}. ${advice}`;
    const reply = [summary, ...hits.map(hitText)].join('\n\n');
    return notes.reduceRight((text, note) => withNote(note, text), reply);
  }

  async fullTextHits(query: string, name: string): Promise<SearchResult> {
    const { total, hits, notes } = await this.findInFullText(query, name);
    const shown = hits.map(({ heading, page, url, excerpt }) => ({
      title: heading,
      url,
      excerpt,
      place: page ?? name,
    }));
    return { total, notes, hits: shown };
  }

  private async findInFullText(query: string, name: string): Promise<FoundInFile> {
    const { index: url } = await this.sources.addressOf(name);
    return retryIfChanged(() =>
      isFullText(url) ? this.searchFile(url, query) : this.searchSite(url, query),
    );
  }

  private async searchSite(url: string, query: string): Promise<FoundInFile> {
    const index = await this.indexes.load(url);
    this.indexUrls.set(index.fullTextUrl, url);
    try {
      return await this.searchFile(index.fullTextUrl, query, index);
    } catch (error) {
      const isUnreadable = error instanceof ToolFailure && !(error instanceof DownloadChangedError);
      if (!isUnreadable || !index.hasProse) throw error;
      const note = `The full text is unavailable, so the text of the index was searched: ${error.message}`;
      const found = await this.searchFile(index.url, query);
      return { ...found, notes: [note, ...found.notes] };
    }
  }

  private async searchFile(url: string, query: string, index?: LoadedIndex): Promise<FoundInFile> {
    const { maxHits, hitChars, pageChars } = this.settings.llms;
    const download = await this.fullText(url);
    const request = { url, query, maxHits, hitChars, totalChars: pageChars - SUMMARY_CHARS };
    const inputs = { fullText: download, entries: index && [index] };
    const { total, hits } = await this.store.query('searchFullText', inputs, request);
    return { url, total, hits, notes: download.staleNote ? [download.staleNote] : [] };
  }

  section(url: string, anchor: string): Promise<{ text: string; staleNote?: string }> {
    return retryIfChanged(async () => {
      const download = await this.fullText(url);
      const indexUrl = this.indexUrls.get(url);
      const index = indexUrl === undefined ? undefined : this.downloads.cache.find(indexUrl);
      const inputs = { fullText: download, entries: index && [index] };
      const text = await this.store.query('section', inputs, { url, anchor });
      if (text !== undefined) return { text, staleNote: download.staleNote };
      throw new ToolFailure(
        `${url} has no section "${anchor}". Find one with llms_search and scope=full.`,
      );
    });
  }

  async searchIndexes(query: string, name: string | null): Promise<string> {
    const { pageChars } = this.settings.llms;
    const { searched, totals, total, notes, hits } = await this.findInIndexes(query, name);
    const counts = searched.map(({ domain }, at) => `${domain} (${totals[at]})`);
    const advice =
      total > 0
        ? 'Best first; read one with llms_fetch.'
        : 'Try other words, or scope=full with a source.';
    const searchedLine = `Sources searched: ${counts.join(', ') || 'none; llms_add_source adds one'}.`;
    const summary = `Entries that match (scope: index): ${total}. ${advice}`;
    let reply = [summary, searchedLine, ...notes, ''].join('\n');
    for (const [at, { title, url, excerpt, place }] of hits.entries()) {
      const hit = `\n${entryLine({ title, url, description: excerpt })}\n  In: ${place}`;
      if (at > 0 && reply.length + hit.length > pageChars) break;
      reply += hit;
    }
    return reply;
  }

  async indexHits(query: string, name: string | null): Promise<SearchResult> {
    const { total, notes, hits } = await this.findInIndexes(query, name);
    return { total, notes, hits };
  }

  private async findInIndexes(query: string, name: string | null): Promise<FoundInIndexes> {
    const { maxHits, hitChars } = this.settings.llms;
    const { searched, notes, totals, best } = await retryIfChanged(async () => {
      const loaded = await this.load(name);
      const inputs = { entries: loaded.searched };
      return {
        ...loaded,
        ...(await this.store.query('searchEntries', inputs, { query, maxHits })),
      };
    });
    const stale = searched.flatMap(({ domain, staleNote }) =>
      staleNote ? `${domain}: ${staleNote}` : [],
    );
    const hits = best.map(({ title, url, description, source, section }) => ({
      title,
      url,
      excerpt: description.slice(0, hitChars),
      place: [searched[source]?.domain, section].filter(Boolean).join(' > '),
    }));
    const total = totals.reduce((sum, count) => sum + count, 0);
    return { searched, totals, total, notes: [...notes, ...stale], hits };
  }

  /** A source that is down is still searched if its index is cached. */
  private async load(name: string | null): Promise<{ searched: Searched[]; notes: string[] }> {
    if (name !== null) {
      const source = await this.sources.addressOf(name);
      return { searched: [{ ...(await this.indexes.load(source.index)), ...source }], notes: [] };
    }
    const { sources } = await this.sources.list(false);
    const outcomes = await Promise.all(
      sources.map(async ({ domain, index, state, detail }): Promise<Searched | string> => {
        if (state !== 'ok' && !this.downloads.cache.find(index))
          return `Skipped ${domain}: ${detail}`;
        return this.indexes.load(index).then(
          (loaded) => ({ ...loaded, domain, index }),
          (error: Error) => `Skipped ${domain}: ${error.message}`,
        );
      }),
    );
    const searched = outcomes.filter((outcome) => typeof outcome !== 'string');
    return { searched, notes: outcomes.filter((outcome) => typeof outcome === 'string') };
  }

  private async fullText(url: string): Promise<Download> {
    const download = await this.downloads.get(url);
    if (!isHtml(download)) return download;
    await this.downloads.forget(url);
    throw new ToolFailure(`${url} is an HTML page, not a full text. Search with scope=index.`);
  }
}
