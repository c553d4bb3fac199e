import { randomBytes } from 'node:crypto';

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

export interface LogQuery {
  readonly filter: LogFilter;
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

/** Entries that are only ever added, and dropped from the old end. */
export abstract class LogRepository<Entry extends LogEntry> {
  abstract append(entries: readonly Entry[]): Promise<void>;
  /** The newest that match, newest first. */
  abstract query(query: LogQuery): Promise<Entry[]>;
  abstract prune(retention: Retention): Promise<void>;
}

const TIME_DIGITS = 9;
const PROCESS_MARK = randomBytes(3).toString('hex');
let lastTime = 0;
let sequence = 0;

/** Where the ids of this moment start. */
export function idAt(time: number): string {
  return Math.max(0, Math.floor(time)).toString(36).padStart(TIME_DIGITS, '0');
}

/** Unique across servers, and rising within one even where the clock is set back. */
export function newEntryId(now = Date.now()): string {
  if (now > lastTime) {
    lastTime = now;
    sequence = 0;
  }
  return idAt(lastTime) + PROCESS_MARK + (sequence++).toString(36).padStart(5, '0');
}
