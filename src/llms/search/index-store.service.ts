import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import pLimit from 'p-limit';
import { MINUTE_MS } from '../../common/durations';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { askInNewThread, Thread } from '../thread';
import type { Download } from '../web/download-cache';
import { Downloads } from '../web/downloads.service';
import type { BuildReply, BuildRequest } from './build';
import { IndexDirectory, type IndexSpec } from './index-directory';
import type { Queries, QueryReply, QueryRequest } from './query.thread';

/** The downloads whose indexes a query reads. */
interface Inputs {
  readonly fullText?: Download;
  readonly entries?: readonly Download[];
}

type QueryThread = Thread<QueryRequest, QueryReply>;

/** Indexes may take this many times the space that downloads may. */
const SIZE_FACTOR = 2;
const COLLECT_EVERY_MS = 10 * MINUTE_MS;
const RETRY_DISK_MS = 10 * MINUTE_MS;

export class DownloadChangedError extends ToolFailure {}

/** Between a download and its indexing, another call or process may replace or evict the file. */
export async function retryIfChanged<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof DownloadChangedError)) throw error;
    return work();
  }
}

/** Answers queries from the search indexes on disk, and builds those that are missing or damaged. */
@Injectable()
export class IndexStore {
  private readonly logger = new Logger(IndexStore.name);
  private readonly directory: IndexDirectory;
  private readonly threads = new LRUCache<'first' | 'second' | 'memory', QueryThread>({
    ttl: 30 * MINUTE_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (thread) => thread.close(),
  });
  private readonly builds = new Map<string, Promise<void>>();
  /** Separate, so that an llms.txt does not wait for the seconds that a full text takes to index. */
  private readonly buildLimits = { full: pLimit(2), entries: pLimit(2), combined: pLimit(1) };
  /** The files that recently could not be written or read. */
  private readonly failed = new LRUCache<string, true>({ max: 1000, ttl: RETRY_DISK_MS });
  private collectedAt = 0;

  constructor(
    private readonly downloads: Downloads,
    { paths, llms }: Settings,
  ) {
    const directory = join(paths.cache, 'llms', 'indexes');
    this.directory = new IndexDirectory(directory, SIZE_FACTOR * llms.cacheBytes, downloads.cache);
  }

  async query<Name extends keyof Queries>(
    name: Name,
    inputs: Inputs,
    args: Parameters<Queries[Name]>[1],
  ): Promise<ReturnType<Queries[Name]>> {
    if (Date.now() - this.collectedAt > COLLECT_EVERY_MS) await this.collect();
    const request = { name, args, specs: this.specsOf(inputs) };
    let reply = await this.ask(request);
    if ('unusable' in reply) {
      await Promise.all(reply.unusable.map((spec) => this.build(spec)));
      reply = await this.ask(request);
    }
    if ('unusable' in reply) {
      for (const { file } of reply.unusable) this.useMemoryFor(file, 'its file cannot be read');
      reply = await this.ask(request);
    }
    if ('changed' in reply) return this.failForChange(reply.changed);
    return (reply as { answer: ReturnType<Queries[Name]> }).answer;
  }

  /** Deletes the indexes of downloads that have changed or gone. Never rejects. */
  async collect(options: Parameters<IndexDirectory['collect']>[0] = {}): Promise<void> {
    this.collectedAt = Date.now();
    await this.directory
      .collect(options)
      .catch((error: Error) =>
        this.logger.warn(`Could not delete old search indexes: ${error.message}`),
      );
  }

  private specsOf({ fullText, entries }: Inputs): IndexSpec[] {
    return [
      fullText && this.directory.specOf('full', [fullText]),
      entries && this.directory.specOf(entries.length === 1 ? 'entries' : 'combined', entries),
    ].filter((spec) => spec !== undefined);
  }

  /** A second thread keeps one slow query from delaying all others. Builds in memory have a third. */
  private ask(request: Omit<QueryRequest, 'mayBuild'>): Promise<QueryReply> {
    const mayBuild = request.specs.some(({ file }) => this.failed.has(file));
    const loadOf = (name: 'first' | 'second'): number => this.threads.peek(name)?.load ?? 0;
    const lessBusy = loadOf('second') < loadOf('first') ? 'second' : 'first';
    const name = mayBuild ? 'memory' : lessBusy;
    let thread = this.threads.get(name);
    if (!thread || thread.failure) this.threads.set(name, (thread = new Thread('search/query')));
    return thread.ask({ ...request, mayBuild });
  }

  private build(spec: IndexSpec): Promise<void> {
    const build =
      this.builds.get(spec.file) ??
      this.buildLimits[spec.kind](() => this.write(spec)).finally(() =>
        this.builds.delete(spec.file),
      );
    this.builds.set(spec.file, build);
    return build;
  }

  private async write(spec: IndexSpec): Promise<void> {
    // The disk may have room only once the index that this one replaces is deleted.
    await this.collect();
    const { changed, diskError } = await this.directory
      .withDraft((draft) =>
        askInNewThread<BuildReply>('search/build', { spec, draft } satisfies BuildRequest),
      )
      .catch((error: Error): BuildReply => {
        if (error instanceof ToolFailure) throw error;
        return { diskError: error.message };
      });
    if (changed) return this.failForChange(changed);
    if (diskError) this.useMemoryFor(spec.file, diskError);
    else await this.collect({ kept: spec.file });
  }

  private useMemoryFor(file: string, reason: string): void {
    this.logger.warn(`The search index ${file} is kept in memory instead: ${reason}`);
    this.failed.set(file, true);
  }

  private async failForChange(download: Download): Promise<never> {
    await this.downloads.cache.discard(download);
    throw new DownloadChangedError(
      `The cached copy of ${download.url} changed while it was indexed. Try again, or raise HOSTOPS_MCP_LLMS_CACHE_SIZE.`,
    );
  }
}
