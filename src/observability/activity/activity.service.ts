import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { parseIsoTime } from '../../common/iso-time';
import { InvalidError } from '../../common/refusals';
import type { Page } from '../../http/page.dto';
import { AuditRepository } from '../../storage/logs/audit.repository';
import { type CallEntry, CallLogRepository } from '../../storage/logs/call-log.repository';
import { idAt } from '../../storage/logs/entry-id';
import {
  LOG_FILTERS,
  type LogEntry,
  type LogFilter,
  type LogQuery,
} from '../../storage/logs/log.repository';
import { StoreUnavailableError } from '../../storage/store.errors';
import type { CallStats, LogPageQuery, StatsQuery } from './activity.dto';
import { CallLogService } from './call-log.service';

const INTERVALS = 60;
const STATS_PAGE = 2000;
const MAX_STATS_CALLS = 50_000;
const TAIL_POLL_MS = 400;
const TAIL_LIMIT = 1000;
/** Another process's batch may be stored this long after its ids were made. */
const TAIL_OVERLAP_MS = 5000;
/** The fields in which each parameter looks for part of a name. */
const SEARCHED_FIELDS = {
  q: ['tool', 'upload', 'action', 'target', 'name'],
  by: ['caller', 'caller_name'],
} as const;

type LogName = 'calls' | 'audit';
type Query = LogPageQuery & LogFilter;

/** Reads the call log and the audit trail, of all processes that share the store. */
@Injectable()
export class ActivityService {
  private readonly logs: { calls: CallLogRepository; audit: AuditRepository };

  constructor(
    calls: CallLogRepository,
    audit: AuditRepository,
    private readonly callLog: CallLogService,
  ) {
    this.logs = { calls, audit };
  }

  /** Newest first. */
  async page(log: LogName, query: Query): Promise<Page<LogEntry>> {
    await this.callLog.flush();
    const found = await this.logs[log].query({ ...logQueryOf(query), limit: query.limit + 1 });
    const items = found.slice(0, query.limit);
    return { items, next_cursor: found.length > items.length ? (items.at(-1)?.id ?? null) : null };
  }

  async stats(query: StatsQuery): Promise<CallStats> {
    await this.callLog.flush();
    const seconds = (query.minutes * 60) / INTERVALS;
    const start = (Math.floor(Date.now() / 1000 / seconds) + 1 - INTERVALS) * seconds * 1000;
    const { filter, searches } = logQueryOf(query);
    const wanted = { filter, searches, after: idAt(start), limit: STATS_PAGE };
    const calls = [];
    let page: CallEntry[] = [];
    do {
      page = await this.logs.calls.query({ ...wanted, before: page.at(-1)?.id });
      calls.push(...page.map(({ time, outcome, duration_ms }) => ({ time, outcome, duration_ms })));
    } while (page.length === STATS_PAGE && calls.length < MAX_STATS_CALLS);
    return {
      interval_seconds: seconds,
      intervals: intervalsOf(calls, start, seconds),
      complete: page.length < STATS_PAGE,
    };
  }

  /**
   * Yields the last `limit` entries and then new ones, oldest first, in one batch per poll. If too
   * many arrive, only the newest are yielded. A poll that finds the store unavailable yields
   * undefined.
   */
  async *follow(
    log: LogName,
    query: Query,
    signal: AbortSignal,
  ): AsyncGenerator<LogEntry[] | undefined> {
    const { filter, searches } = logQueryOf(query);
    const { items } = await this.page(log, query);
    let after = items.length === query.limit ? (items.at(-1)?.id ?? '') : '';
    let seen = new Set(items.map(({ id }) => id));
    yield items.reverse();
    for (let lookedAt = Date.now(); !signal.aborted;) {
      await sleep(TAIL_POLL_MS, undefined, { ref: false });
      after = [after, idAt(lookedAt - TAIL_OVERLAP_MS)].sort()[1] ?? after;
      const now = Date.now();
      const recent = await this.logs[log]
        .query({ filter, searches, after, limit: TAIL_LIMIT })
        .catch(ignoreOutage);
      yield recent?.filter(({ id }) => !seen.has(id)).reverse();
      if (!recent) continue;
      lookedAt = now;
      seen = new Set(recent.map(({ id }) => id));
    }
  }
}

function ignoreOutage(error: unknown): undefined {
  if (!(error instanceof StoreUnavailableError)) throw error;
}

function logQueryOf(query: Query): Omit<LogQuery, 'limit'> {
  const { since, until, cursor } = query;
  if (cursor !== undefined && !/^\w{1,40}$/.test(cursor))
    throw new InvalidError('cursor must be the next_cursor of an earlier page.');
  const filter = Object.fromEntries(LOG_FILTERS.map((key) => [key, query[key]]));
  const searches = (['q', 'by'] as const).flatMap((name) => {
    const text = query[name];
    return text ? { text, fields: SEARCHED_FIELDS[name] } : [];
  });
  return { filter, searches, after: idOf(since), before: cursor ?? idOf(until) };
}

function idOf(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const time = parseIsoTime(text);
  if (Number.isNaN(time))
    throw new InvalidError('since and until are times such as 2030-01-31T12:00:00Z.');
  return idAt(time);
}

type Sample = Pick<CallEntry, 'time' | 'outcome' | 'duration_ms'>;

/** Counts calls into equal intervals from `start` on, by when they ended. */
function intervalsOf(calls: Sample[], start: number, seconds: number): CallStats['intervals'] {
  const groups = Array.from({ length: INTERVALS }, (): Sample[] => []);
  for (const call of calls) {
    const endedAt = Date.parse(call.time) + call.duration_ms;
    groups[Math.floor((endedAt - start) / 1000 / seconds)]?.push(call);
  }
  return groups.map((group, index) => {
    const durations = group
      .filter(({ outcome }) => outcome !== 'refused')
      .map((call) => call.duration_ms)
      .sort((a, b) => a - b);
    const percentile = (share: number): number | null =>
      durations[Math.ceil(durations.length * share) - 1] ?? null;
    return {
      time: new Date(start + index * seconds * 1000).toISOString(),
      calls: group.length,
      errors: group.filter(({ outcome }) => outcome === 'error' || outcome === 'refused').length,
      p50_ms: percentile(0.5),
      p95_ms: percentile(0.95),
    };
  });
}
