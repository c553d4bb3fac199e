import { Injectable } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { EntriesSummary } from '../search/entries';
import { IndexStore, retryIfChanged } from '../search/index-store.service';
import { FULL_TEXT, isFullText } from '../text/full-text-url';
import { type Download, isHtml, missingFileBeside, stubMessage } from '../web/download-cache';
import { Downloads } from '../web/downloads.service';
import { SiteDownError } from '../web/https-client.service';
import { SIBLINGS, type SourceStatus } from './source';
import { SourceChecks } from './source-checks.service';

export type LoadedIndex = Download & EntriesSummary;

export interface Sibling {
  readonly url: string;
  readonly size?: number;
}

/** The largest real ones are a tenth of this. */
const MAX_INDEX_BYTES = 8_000_000;

/** Loads llms.txt files, and tells a real one from a site's fallback page. */
@Injectable()
export class Indexes {
  private readonly summaries = new LRUCache<string, EntriesSummary>({ max: 1000 });
  private readonly siblingsByVersion: LRUCache<string, Sibling[]>;

  constructor(
    private readonly downloads: Downloads,
    private readonly store: IndexStore,
    private readonly checks: SourceChecks,
    settings: Settings,
  ) {
    const ttl = Math.ceil(settings.llms.freshSeconds * 1000) + 1;
    this.siblingsByVersion = new LRUCache({ max: 100, ttl });
  }

  load(url: string, options?: { revalidate: boolean }): Promise<LoadedIndex> {
    return retryIfChanged(async () => {
      const startedAt = Date.now();
      const download = await this.download(url, options).catch(async (error: unknown) => {
        if (error instanceof SiteDownError) await this.correctCheck(url, error.message);
        throw error;
      });
      // A cached copy that was still fresh does not show whether the site is up.
      const wasAsked = download.staleNote || download.checkedAt >= startedAt;
      if (wasAsked) await this.correctCheck(url, download.staleNote);
      return { ...download, ...(await this.summaryOf(download)) };
    });
  }

  /** The whole file, with each entry in the standard form. */
  markdown(index: LoadedIndex): Promise<string> {
    return this.store.query('markdown', { entries: [index] }, undefined);
  }

  /** Frees the disk space of a site's llms.txt, its full text and their search indexes. */
  async forget(url: string): Promise<void> {
    const { cache } = this.downloads;
    const copy = cache.find(url);
    const summary = copy && (await this.summaryOf(copy).catch(() => undefined));
    if (summary) await cache.forget(summary.fullTextUrl);
    await cache.forget(url);
    await this.store.collect({ keepCombined: false });
  }

  /** Asks the site now. Never rejects. */
  async check(url: string): Promise<SourceStatus> {
    try {
      const { status, contentType } = await this.downloads.probe(url);
      if (status >= 300)
        return { state: 'unavailable', detail: `${url} answered with HTTP ${status}.` };
      if (!/html/i.test(contentType)) return { state: 'ok', detail: '' };
      const download = await this.downloads.get(url, { revalidate: true });
      if (!isHtml(download)) return { state: 'ok', detail: '' };
      await this.downloads.forget(url);
      return await this.statusOfHtml(url);
    } catch (error) {
      return { state: 'unavailable', detail: (error as Error).message };
    }
  }

  /** The other llms files that the site has beside its index. */
  async siblings({ url, version, staleNote }: LoadedIndex): Promise<Sibling[]> {
    const known = this.siblingsByVersion.get(version);
    if (known || staleNote) return known ?? [];
    const found = await Promise.all(
      SIBLINGS.map(async (name) => {
        const sibling = new URL(name, url).href;
        const probe = await this.downloads.probe(sibling).catch(() => undefined);
        const exists = probe && probe.status < 300 && !/html/i.test(probe.contentType);
        return exists ? [{ url: sibling, size: probe.size }] : [];
      }),
    );
    this.siblingsByVersion.set(version, found.flat());
    return found.flat();
  }

  async fullTextSize(index: LoadedIndex): Promise<number | null> {
    return (await this.siblings(index)).find(({ url }) => url.endsWith(FULL_TEXT))?.size ?? null;
  }

  /** Updates a source's status from a read. Sites that are not sources have no status. */
  private async correctCheck(url: string, failure?: string): Promise<void> {
    if (!this.checks.read().has(url)) return;
    await this.checks.set(url, { state: failure ? 'unavailable' : 'ok', detail: failure ?? '' });
  }

  private async download(url: string, options?: { revalidate: boolean }): Promise<Download> {
    const download = isFullText(url) ? undefined : await this.downloads.get(url, options);
    if (!download || isFullText(download.url) || download.size > MAX_INDEX_BYTES) {
      throw new ToolFailure(
        `${url} is a full text, not an index. Name the site's llms.txt, and search with scope=full.`,
      );
    }
    if (isHtml(download)) {
      await this.downloads.forget(url);
      throw new ToolFailure((await this.statusOfHtml(url)).detail);
    }
    return download;
  }

  private async summaryOf(download: Download): Promise<EntriesSummary> {
    const summary =
      this.summaries.get(download.version) ??
      (await this.store.query('summary', { entries: [download] }, undefined));
    this.summaries.set(download.version, summary);
    return summary;
  }

  private async statusOfHtml(url: string): Promise<SourceStatus> {
    const missing = await this.downloads.probe(missingFileBeside(url)).catch(() => undefined);
    return missing && missing.status < 400
      ? { state: 'stub', detail: `${stubMessage(url)} It is not an index.` }
      : { state: 'unavailable', detail: `${url} leads to an HTML page, not an index.` };
  }
}
