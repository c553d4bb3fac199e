import { appendFile, readdir, readFile, rm, stat, truncate } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ignoreMissing, makeDirectory } from '../../common/disk';
import { DAY_MS } from '../../common/durations';
import { tryExactJson } from '../../common/exact-json';
import { idAt } from '../logs/entry-id';
import type { LogEntry, LogQuery, LogRepository, Retention } from '../logs/log.repository';
import { matchesSearches, prefiltersOf } from '../logs/log-search';

const SEGMENT_BYTES = 512 * 1024;
/** A file's time comes from a coarser clock than an id's. */
const CLOCK_SLACK_MS = 2000;

type Segment = Readonly<{ path: string; firstId: string; size: number; writtenAt: number }>;

/** JSON Lines in small files. Each process writes its own, so none needs a lock and each is in order. */
export class FileLogRepository<Entry extends LogEntry> implements LogRepository<Entry> {
  private current?: { readonly path: string; bytes: number; lastId: string };

  constructor(
    private readonly directory: string,
    private readonly durable: boolean,
  ) {}

  async append(entries: readonly Entry[]): Promise<void> {
    const [first] = entries;
    if (!first) return;
    const text = `${entries.map((entry) => JSON.stringify(entry)).join('\n')}\n`;
    let segment = this.current;
    // After a failed write, which may have left half a line, the next starts a file.
    this.current = undefined;
    if (!segment || segment.bytes >= SEGMENT_BYTES || first.id < segment.lastId) {
      await makeDirectory(this.directory);
      segment = { path: join(this.directory, `${first.id}.jsonl`), bytes: 0, lastId: '' };
    }
    try {
      await appendFile(segment.path, text, { mode: 0o600, flush: this.durable });
    } catch (error) {
      // The batch will be retried, so undo a partial write to avoid duplicates.
      await truncate(segment.path, segment.bytes).catch(() => undefined);
      throw error;
    }
    segment.bytes += Buffer.byteLength(text);
    segment.lastId = entries.at(-1)?.id ?? '';
    this.current = segment;
  }

  async query(query: LogQuery): Promise<Entry[]> {
    let found: Entry[] = [];
    for (const { path, firstId, writtenAt } of await this.segments()) {
      const after = found[query.limit - 1]?.id ?? query.after ?? '';
      if (idAt(writtenAt + CLOCK_SLACK_MS) < after) break;
      if (query.before !== undefined && firstId >= query.before) continue;
      const text = (await readFile(path, 'utf8').catch(ignoreMissing)) ?? '';
      found = found
        .concat(newestIn<Entry>(text, { ...query, after }))
        .sort((a, b) => (a.id < b.id ? 1 : -1))
        .slice(0, query.limit);
    }
    return found;
  }

  async prune({ days, bytes }: Retention): Promise<void> {
    let newer = 0;
    for (const { path, size, writtenAt } of await this.segments()) {
      if (newer >= bytes || writtenAt < Date.now() - days * DAY_MS) await rm(path, { force: true });
      newer += size;
    }
  }

  /** The one written last comes first. */
  private async segments(): Promise<Segment[]> {
    const names = (await readdir(this.directory).catch(ignoreMissing)) ?? [];
    const segments: Segment[] = [];
    const add = async (name: string): Promise<void> => {
      const [path, firstId] = [join(this.directory, name), basename(name, '.jsonl')];
      const stats = await stat(path).catch(ignoreMissing);
      if (stats) segments.push({ path, firstId, size: stats.size, writtenAt: stats.mtimeMs });
    };
    await Promise.all(names.filter((name) => name.endsWith('.jsonl')).map(add));
    return segments.sort((a, b) => b.writtenAt - a.writtenAt || (a.firstId < b.firstId ? 1 : -1));
  }
}

function newestIn<Entry extends LogEntry>(text: string, query: LogQuery): Entry[] {
  const { filter, searches = [], after = '', before, limit } = query;
  const wanted = Object.entries(filter).filter(([, value]) => value !== undefined);
  // Most lines are ruled out without being parsed.
  const marks = wanted.map(([key, value]) => `"${key}":${JSON.stringify(value)}`);
  const prefilters = prefiltersOf(searches).map((source) => new RegExp(source, 'i'));
  const found: Entry[] = [];
  for (const line of text.split('\n').reverse()) {
    const id = /^\{"id":"(\w+)"/.exec(line)?.[1];
    if (id === undefined || (before !== undefined && id >= before)) continue;
    if (id <= after || found.length === limit) break;
    if (!marks.every((mark) => line.includes(mark))) continue;
    if (!prefilters.every((prefilter) => prefilter.test(line))) continue;
    // A process that was killed may have left half a line.
    const entry = tryExactJson(line) as Entry | undefined;
    if (!entry || !matchesSearches(entry, searches)) continue;
    if (wanted.every(([key, value]) => entry[key as 'caller'] === value)) found.push(entry);
  }
  return found;
}
