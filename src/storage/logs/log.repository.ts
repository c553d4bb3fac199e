import { z } from 'zod';

/** The fields of an entry by which a log can be filtered. */
export const LOG_FILTERS = [
  'caller',
  'tool',
  'action',
  'target',
  'upload',
  'outcome',
  'call_id',
  'parent_id',
] as const;
export type LogFilter = Partial<Record<(typeof LOG_FILTERS)[number], string>>;

export interface LogEntry extends LogFilter {
  /** From `newEntryId`, so entries sort by the time at which they were made. */
  readonly id: string;
}

/** The fields that the entries of both logs have. The admin API shows entries as they are stored. */
export const logEntry = z.object({
  id: z.string(),
  time: z.string(),
  caller: z.string(),
  caller_name: z.string().optional(),
  version: z.int().optional(),
});

/** Each word must be part of one of these fields of an entry, or of its `details`. Case does not count. */
export interface LogSearch {
  readonly text: string;
  readonly fields: readonly string[];
}

export interface LogQuery {
  readonly filter: LogFilter;
  readonly searches?: readonly LogSearch[];
  /** Ids, or the start of one. Neither bound is included. */
  readonly after?: string;
  readonly before?: string;
  readonly limit: number;
}

export const EVERY_ENTRY: LogQuery = { filter: {}, limit: Number.MAX_SAFE_INTEGER };

export interface Retention {
  readonly days: number;
  readonly bytes: number;
}

/** An append-only log, from which the oldest entries are dropped. */
export abstract class LogRepository<Entry extends LogEntry> {
  abstract append(entries: readonly Entry[]): Promise<void>;
  /** The newest that match, newest first. */
  abstract query(query: LogQuery): Promise<Entry[]>;
  abstract prune(retention: Retention): Promise<void>;
}
