import { LRUCache } from 'lru-cache';
import { type Database, SQLite3Error } from 'node-sqlite3-wasm';
import { versionOf } from '../../common/disk';
import { MINUTE_MS } from '../../common/durations';
import { answerRequests } from '../thread';
import type { Download } from '../web/download-cache';
import { buildIndex, ChangedDownload } from './build';
import { Entries } from './entries';
import { FullText, type FullTextQuery } from './full-text';
import type { IndexSpec } from './index-directory';
import { isIntact, openIndex } from './index-file';

interface Opened {
  readonly fullText: FullText;
  readonly entries: Entries;
}

const QUERIES = {
  summary: ({ entries }: Opened) => entries.summary(),
  markdown: ({ entries }: Opened) => entries.markdown(),
  searchEntries: ({ entries }: Opened, { query, maxHits }: { query: string; maxHits: number }) =>
    entries.search(query, maxHits),
  searchFullText: ({ fullText }: Opened, query: FullTextQuery) => fullText.search(query),
  section: ({ fullText }: Opened, { anchor, url }: { anchor: string; url: string }) =>
    fullText.section(anchor, url),
};

export type Queries = typeof QUERIES;

export interface QueryRequest {
  readonly name: keyof Queries;
  readonly args: unknown;
  readonly specs: readonly IndexSpec[];
  /** Whether an index with no usable file is built in this thread's memory. */
  readonly mayBuild: boolean;
}

export type QueryReply =
  | { readonly answer: unknown }
  | { readonly unusable: readonly IndexSpec[] }
  | { readonly changed: Download };

/** Indexes in memory are limited by the size of their texts. One text, however large, always fits. */
const MEMORY_BYTES = 80_000_000;
const LARGEST_COUNTED_BYTES = 64_000_000;

const dispose = (database: Database): void => database.close();
// An idle file is closed, since one that was deleted takes up its space until then.
const files = new LRUCache<string, Database>({
  max: 64,
  ttl: 5 * MINUTE_MS,
  ttlAutopurge: true,
  updateAgeOnGet: true,
  dispose,
});
const inMemory = new LRUCache<string, Database>({ max: 64, maxSize: MEMORY_BYTES, dispose });
/** Each file's `versionOf` when its checksum was last found right. */
const verified = new LRUCache<string, string>({ max: 10_000 });

function openFile(file: string): Database | undefined {
  const version = versionOf(file);
  if (verified.get(file) !== version) {
    files.delete(file);
    if (!isIntact(file)) return undefined;
    verified.set(file, version);
  }
  try {
    if (!files.has(file)) files.set(file, openIndex(file));
    return files.get(file);
  } catch {
    return undefined;
  }
}

function open(spec: IndexSpec, mayBuild: boolean): Database | undefined {
  const found = inMemory.get(spec.file) ?? openFile(spec.file);
  if (found || !mayBuild) return found;
  const database = buildIndex(spec);
  const bytes = spec.downloads.reduce((sum, { size }) => sum + size, 1);
  inMemory.set(spec.file, database, { size: Math.min(bytes, LARGEST_COUNTED_BYTES) });
  return database;
}

answerRequests(({ name, args, specs, mayBuild }: QueryRequest): QueryReply => {
  try {
    const databases = specs.map((spec) => open(spec, mayBuild));
    const unusable = specs.filter((_, at) => !databases[at]);
    if (unusable.length > 0) return { unusable };
    const full = databases[specs.findIndex(({ kind }) => kind === 'full')];
    const links = databases[specs.findIndex(({ kind }) => kind !== 'full')];
    const entries = links && new Entries(links);
    const opened = { entries, fullText: full && new FullText(full, entries) } as Opened;
    return { answer: QUERIES[name](opened, args as never) };
  } catch (error) {
    if (error instanceof ChangedDownload) return { changed: error.download };
    if (mayBuild || !(error instanceof SQLite3Error || error instanceof SyntaxError)) throw error;
    // The disk has failed, or damaged a file since it was verified.
    for (const { file } of specs) verified.delete(file);
    return { unusable: specs };
  }
});
