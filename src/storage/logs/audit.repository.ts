import { z } from 'zod';
import { actorId } from '../../common/caller-ids';
import { newEntryId } from './entry-id';
import { logEntry, LogRepository } from './log.repository';

/** A change by an admin or an author. */
export const auditEntry = logEntry.extend({
  action: z.string(),
  target: z.string(),
  details: z.record(z.string(), z.unknown()).optional(),
});
export type AuditEntry = z.output<typeof auditEntry>;

/** The audit trail. A change to the store itself is recorded with `Transaction.audit` instead. */
export abstract class AuditRepository extends LogRepository<AuditEntry> {}

export function newAuditEntry(
  caller: { readonly id: string; readonly name?: string; readonly openedBy?: string },
  action: string,
  target: string,
  more: Pick<AuditEntry, 'version' | 'details'> = {},
): AuditEntry {
  return {
    id: newEntryId(),
    time: new Date().toISOString(),
    caller: actorId(caller),
    caller_name: caller.name,
    action,
    target,
    ...more,
  };
}
