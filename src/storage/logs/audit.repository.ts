import { actorId } from '../../common/caller-ids';
import { type LogEntry, LogRepository, newEntryId } from './log.repository';

/** A change by an admin or an author. */
export interface AuditEvent extends LogEntry {
  readonly time: string;
  readonly caller: string;
  readonly caller_name?: string;
  readonly action: string;
  readonly target: string;
  readonly version?: number;
  readonly details?: object;
}

/** The audit trail. A change to the store itself is recorded with `Transaction.audit` instead. */
export abstract class AuditRepository extends LogRepository<AuditEvent> {}

export function auditEvent(
  caller: { readonly id: string; readonly name?: string; readonly openedBy?: string },
  action: string,
  target: string,
  more: Pick<AuditEvent, 'version' | 'details'> = {},
): AuditEvent {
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
