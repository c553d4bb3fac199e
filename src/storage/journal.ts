import { randomBytes } from 'node:crypto';

export type JournalName = 'calls' | 'audit';

/** The fields of an entry by which a journal can be filtered. */
export const JOURNAL_FILTERS = [
  'caller',
  'tool',
  'action',
  'target',
  'upload',
  'outcome',
  'call_id',
  'parent_id',
] as const;
export type JournalFilter = Partial<Record<(typeof JOURNAL_FILTERS)[number], string>>;

export interface JournalEntry extends JournalFilter {
  /** From `newEntryId`, so entries sort by the time at which they were made. */
  readonly id: string;
}

export interface JournalQuery {
  readonly filter: JournalFilter;
  /** Ids, or the start of one. Neither bound is included. */
  readonly after?: string;
  readonly before?: string;
  readonly limit: number;
}

export const EVERY_ENTRY: JournalQuery = { filter: {}, limit: Number.MAX_SAFE_INTEGER };

export interface Retention {
  readonly days: number;
  readonly bytes: number;
}

/** Entries that are only ever added, and dropped from the old end. */
export interface Journal {
  append(entries: readonly JournalEntry[]): Promise<void>;
  /** The newest that match, newest first. */
  query(query: JournalQuery): Promise<JournalEntry[]>;
  prune(retention: Retention): Promise<void>;
}

/** A change by an admin or an author. */
export interface AuditEvent extends JournalEntry {
  readonly time: string;
  readonly caller: string;
  readonly caller_name?: string;
  readonly action: string;
  readonly target: string;
  readonly version?: number;
  readonly details?: object;
}

const TIME_DIGITS = 9;
const PROCESS_MARK = randomBytes(3).toString('hex');
let lastTime = 0;
let prefix = '';
let sequence = 0;

/** Where the ids of this moment start. */
export function idAt(time: number): string {
  return Math.max(0, Math.floor(time)).toString(36).padStart(TIME_DIGITS, '0');
}

/** Unique across servers, and rising within one even where the clock is set back. */
export function newEntryId(now = Date.now()): string {
  if (now > lastTime) {
    lastTime = now;
    prefix = idAt(now) + PROCESS_MARK;
    sequence = 0;
  }
  return prefix + (sequence++).toString(36).padStart(5, '0');
}

export function auditEvent(
  caller: { readonly id: string; readonly name?: string; readonly openedBy?: string },
  action: string,
  target: string,
  more: Pick<AuditEvent, 'version' | 'details'> = {},
): AuditEvent {
  const time = new Date().toISOString();
  return {
    id: newEntryId(),
    time,
    caller: caller.openedBy ?? caller.id,
    caller_name: caller.name,
    action,
    target,
    ...more,
  };
}
