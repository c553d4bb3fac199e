import { Injectable } from '@nestjs/common';
import type { LRUCache } from 'lru-cache';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { Indexes, type LoadedIndex } from '../sources/indexes.service';
import { isFullText, type SourceAddress } from '../sources/source';
import { SourcesService } from '../sources/sources.service';
import { type Entry, entryLine } from '../text/index-parser';
import { withNote } from '../text/paging';
import { Thread, threadCache } from '../thread';
import { type Download, isHtml } from '../web/download-cache';
import { Downloads } from '../web/downloads.service';
import type { FullTextHits } from './full-text';
import type { FullTextRequest } from './full-text.thread';

type Searched = LoadedIndex & SourceAddress;

interface RankedEntries {
  readonly entries: readonly (Entry & { readonly domain: string; readonly isProse?: true })[];
  readonly ranking: Thread<string, number[]>;
}

/** Room in a reply for the lines above the hits. */
const SUMMARY_CHARS = 500;

/** Holds each text that is being searched in a thread of its own, so that indexing stalls no call. */
@Injectable()
export class SearchService {
  private readonly rankings = threadCache<RankedEntries>(({ ranking }) => ranking);
  private readonly fullTexts: LRUCache<string, Thread<FullTextRequest, unknown>>;
  /** The version of the index whose links a thread has, so that they are copied to it once. */
  private readonly indexVersions = new WeakMap<object, string>();

  constructor(
    private readonly sources: SourcesService,
    private readonly indexes: Indexes,
    private readonly downloads: Downloads,
    private readonly settings: Settings,
  ) {
    // Together, no more text than one file of the largest size.
    this.fullTexts = threadCache((thread) => thread, settings.llms.maxBytes + 1);
  }

  async searchFullText(query: string, name: string | null): Promise<string> {
    if (name === null)
      throw new ToolFailure('scope=full needs a source. llms_list_sources shows them.');
    const source = await this.sources.addressOf(name);
    if (isFullText(source.index)) return this.searchFile(source.index, query);
    const index = await this.indexes.load(source.index);
    try {
      return await this.searchFile(index.fullTextUrl, query, index);
    } catch (error) {
      if (!(error instanceof ToolFailure) || index.prose.length === 0) throw error;
      const note = `The text of the index was searched, as the full text cannot be: ${error.message}`;
      return withNote(note, await this.searchFile(index.url, query));
    }
  }

  private async searchFile(url: string, query: string, index?: LoadedIndex): Promise<string> {
    const { maxHits, hitChars, pageChars } = this.settings.llms;
    const download = await this.fullText(url);
    const request = { url, query, maxHits, hitChars, totalChars: pageChars - SUMMARY_CHARS };
    const thread = this.threadOf(download);
    const links = this.indexVersions.get(thread) === index?.version ? undefined : index?.entries;
    if (index) this.indexVersions.set(thread, index.version);
    const { total, hits } = (await thread.ask({ ...request, links })) as FullTextHits;
    const advice =
      total > 0 ? 'To read on, give a Page or Section URL to llms_fetch.' : 'Try other words.';
    const summary = `Sections of ${url} that match (scope: full): ${total}. Shown: ${hits.length}. ${advice}`;
    return withNote(download.staleNote, [summary, ...hits].join('\n\n'));
  }

  async section(url: string, anchor: string): Promise<{ text: string; staleNote?: string }> {
    const download = await this.fullText(url);
    const text = (await this.threadOf(download).ask({ url, anchor })) as string | undefined;
    if (text !== undefined) return { text, staleNote: download.staleNote };
    throw new ToolFailure(
      `${url} has no section "${anchor}". Find one with llms_search and scope=full.`,
    );
  }

  async searchIndexes(query: string, name: string | null): Promise<string> {
    const { maxHits, hitChars, pageChars } = this.settings.llms;
    const { searched, notes } = await this.load(name);
    const { entries, ranking } = this.rankingOf(searched);
    const seen = new Set<string>();
    const matches = (await ranking.ask(query))
      .flatMap((id) => entries[id] ?? [])
      // Of a section's passages, only the best is a hit.
      .filter(({ isProse, url }) => !isProse || (!seen.has(url) && seen.add(url)));

    const counts = searched.map(
      ({ domain }) => `${domain} (${matches.filter((match) => match.domain === domain).length})`,
    );
    const advice =
      matches.length > 0
        ? 'Best first; read one with llms_fetch.'
        : 'Try other words, or scope=full with a source.';
    const stale = searched.flatMap(({ domain, staleNote }) =>
      staleNote ? `${domain}: ${staleNote}` : [],
    );
    const searchedLine = `Sources searched: ${counts.join(', ') || 'none; llms_add_source adds one'}.`;
    const summary = `Entries that match (scope: index): ${matches.length}. ${advice}`;
    let reply = [summary, searchedLine, ...notes, ...stale, ''].join('\n');
    for (const [place, { domain, section, ...entry }] of matches.slice(0, maxHits).entries()) {
      const line = entryLine({ ...entry, description: entry.description.slice(0, hitChars) });
      const hit = `\n${line}\n  In: ${[domain, section].filter(Boolean).join(' > ')}`;
      if (place > 0 && reply.length + hit.length > pageChars) break;
      reply += hit;
    }
    return reply;
  }

  /** A source that is down is still searched where a copy of its index is at hand. */
  private async load(name: string | null): Promise<{ searched: Searched[]; notes: string[] }> {
    if (name !== null) {
      const source = await this.sources.addressOf(name);
      return { searched: [{ ...(await this.indexes.load(source.index)), ...source }], notes: [] };
    }
    const { sources } = await this.sources.list(false);
    const outcomes = await Promise.all(
      sources.map(async ({ domain, index, state, detail }): Promise<Searched | string> => {
        if (state !== 'ok' && !this.downloads.hasCopy(index)) return `Skipped ${domain}: ${detail}`;
        return this.indexes.load(index).then(
          (loaded) => ({ ...loaded, domain, index }),
          (error: Error) => `Skipped ${domain}: ${error.message}`,
        );
      }),
    );
    const searched = outcomes.filter((outcome) => typeof outcome !== 'string');
    return { searched, notes: outcomes.filter((outcome) => typeof outcome === 'string') };
  }

  private rankingOf(searched: readonly Searched[]): RankedEntries {
    const key = searched.map(({ domain, version }) => domain + version).join();
    let ranked = this.rankings.get(key);
    if (!ranked || ranked.ranking.failure) {
      const entries = searched.flatMap(({ domain, entries, prose }) => [
        ...entries.map((entry) => ({ ...entry, domain })),
        ...prose.map((entry) => ({ ...entry, domain, isProse: true as const })),
      ]);
      ranked = { entries, ranking: new Thread('search/entries', entries) };
      this.rankings.set(key, ranked);
    }
    return ranked;
  }

  private async fullText(url: string): Promise<Download> {
    const download = await this.downloads.get(url);
    if (!isHtml(download)) return download;
    await this.downloads.forget(url);
    throw new ToolFailure(`${url} is an HTML page, not a full text. Search with scope=index.`);
  }

  private threadOf(download: Download): Thread<FullTextRequest, unknown> {
    let thread = this.fullTexts.get(download.version);
    if (!thread || thread.failure) {
      thread = new Thread('search/full-text', download);
      const size = Math.min(download.size, this.settings.llms.maxBytes) + 1;
      this.fullTexts.set(download.version, thread, { size });
    }
    return thread;
  }
}
