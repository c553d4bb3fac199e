import { type AuditEntry, newAuditEntry } from './logs/audit.repository';
import type { Entries, EntryChange } from './uploads/entries';
import type { Declaration } from './uploads/stored-upload';

export interface RecordChange {
  readonly kind: string;
  readonly id: string;
  /** Absent to delete the record. */
  readonly value?: unknown;
}

/**
 * Collects what repositories write under the store's lock, until the store commits it. Reads within
 * it do not see its writes. Services only pass it on, and call `audit`.
 *
 * PostgreSQL commits it all at once. The file store writes the records first, one by one in order, and
 * then all entries together, so a record must mean nothing until the entries that come with it are there.
 */
export class Transaction {
  readonly records: RecordChange[] = [];
  /** By `declarationKey`. */
  readonly declarations = new Map<string, Declaration>();
  readonly entries: EntryChange[] = [];
  readonly events: AuditEntry[] = [];

  /** `current` is what the store held when the lock was taken. */
  constructor(readonly current: Entries) {}

  /** Adds an entry to the audit trail if the transaction commits. */
  audit(...event: Parameters<typeof newAuditEntry>): void {
    this.events.push(newAuditEntry(...event));
  }

  /** Forgets all that has been written so far, for a dry run. */
  discardChanges(): void {
    for (const list of [this.records, this.entries, this.events]) list.length = 0;
    this.declarations.clear();
  }
}

/** It may be run again, and if it throws nothing is changed. */
export type Work<Result> = (tx: Transaction) => Result | Promise<Result>;
