import { And, type EntityManager, JsonContains, LessThan, MoreThan, Raw } from 'typeorm';
import { DAY_MS } from '../../common/durations';
import { parseExactJson } from '../../common/exact-json';
import { idAt } from '../logs/entry-id';
import {
  LOG_FILTERS,
  type LogEntry,
  type LogFilter,
  type LogQuery,
  type LogRepository,
  type Retention,
} from '../logs/log.repository';
import { matchesSearches, prefiltersOf } from '../logs/log-search';
import type { Database } from './database';
import { escapeFor } from './encoding';
import { LogEntity } from './entities';

/** A statement takes at most 65,535 parameters. */
const ROWS_PER_INSERT = 1000;
const MIN_ROWS_PER_SEARCH = 200;

export class PostgresLogRepository<Entry extends LogEntry> implements LogRepository<Entry> {
  constructor(
    private readonly database: Database,
    private readonly journal: LogEntity['journal'],
  ) {}

  append(entries: readonly Entry[]): Promise<void> {
    return this.database.write((manager) => this.insert(manager, entries));
  }

  async insert(manager: EntityManager, entries: readonly Entry[]): Promise<void> {
    const log = manager.getRepository(LogEntity);
    for (let start = 0; start < entries.length; start += ROWS_PER_INSERT) {
      const rows = entries.slice(start, start + ROWS_PER_INSERT).map((entry) => ({
        journal: this.journal,
        id: entry.id,
        labels: this.labelsOf(entry),
        entry: escapeFor(this.database.encoding, JSON.stringify(entry)),
      }));
      // A batch may be retried although its first attempt was committed.
      await log.createQueryBuilder().insert().values(rows).orIgnore().updateEntity(false).execute();
    }
  }

  async query(query: LogQuery): Promise<Entry[]> {
    const { searches = [], limit } = query;
    if (searches.length === 0) return this.select(query);
    const found: Entry[] = [];
    const pageSize = Math.max(limit, MIN_ROWS_PER_SEARCH);
    let page: Entry[] = [];
    do {
      page = await this.select({
        ...query,
        before: page.at(-1)?.id ?? query.before,
        limit: pageSize,
      });
      found.push(...page.filter((entry) => matchesSearches(entry, searches)));
    } while (page.length === pageSize && found.length < limit);
    return found.slice(0, limit);
  }

  /** For a search, it applies only the prefilters. */
  private async select(query: LogQuery): Promise<Entry[]> {
    const { filter, searches = [], after = '', before = '~', limit } = query;
    const prefilters = prefiltersOf(searches);
    const rows = await this.database.read((manager) =>
      manager.getRepository(LogEntity).find({
        select: { journal: true, id: true, entry: true },
        where: {
          journal: this.journal,
          id: And(MoreThan(after), LessThan(before)),
          labels: JsonContains(this.labelsOf(filter)),
          ...(prefilters.length > 0 && {
            entry: Raw((entry) => `${entry} COLLATE "C" ~* ALL(:prefilters)`, { prefilters }),
          }),
        },
        order: { id: 'DESC' },
        take: limit,
      }),
    );
    return rows.map(({ entry }) => parseExactJson(entry) as Entry);
  }

  prune({ days, bytes }: Retention): Promise<void> {
    const { journal } = this;
    return this.database.write(async (manager) => {
      const atSizeLimit = await manager
        .createQueryBuilder()
        .select('max(id)', 'id')
        .from(
          (newest) =>
            newest
              .select('log.id', 'id')
              .addSelect('sum(octet_length(log.entry)) OVER (ORDER BY log.id DESC)', 'kept')
              .from(LogEntity, 'log')
              .where('log.journal = :journal', { journal }),
          'newest',
        )
        .where('kept >= :bytes', { bytes })
        .getRawOne<{ id: string | null }>();
      const [bySize, byAge] = [atSizeLimit?.id ?? '', idAt(Date.now() - days * DAY_MS)];
      const id = LessThan(bySize > byAge ? bySize : byAge);
      await manager.getRepository(LogEntity).delete({ journal, id });
    });
  }

  /**
   * Makes the values safe for jsonb, which refuses NUL, lone surrogates and characters outside the
   * encoding.
   */
  private labelsOf(fields: LogFilter): LogFilter {
    const labels: LogFilter = {};
    for (const key of LOG_FILTERS) {
      const label = fields[key]?.replace(/[\0\p{Cs}]/gu, '\ufffd');
      if (label !== undefined) labels[key] = escapeFor(this.database.encoding, label);
    }
    return labels;
  }
}
