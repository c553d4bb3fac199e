import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../access/caller';
import { CallRecords } from '../calls/background/call-records.service';
import type { Call } from '../calls/call';
import { CallRegistry } from '../calls/call-registry.service';
import { actorId } from '../common/caller-ids';
import { ConflictError, NotFoundError } from '../common/refusals';
import { within } from '../common/within';
import { AuditRepository, newAuditEntry } from '../storage/logs/audit.repository';
import { isOpen, isUnstarted } from '../storage/calls/stored-calls.repository';

const ACTION = 'call.cancel';
const AUDIT_WAIT_MS = 2000;

/** Lets an admin cancel anyone's call. Cancelling one that has been told to stop changes nothing. */
@Injectable()
export class CancelService {
  private readonly logger = new Logger('Calls');

  constructor(
    private readonly registry: CallRegistry,
    private readonly records: CallRecords,
    private readonly auditTrail: AuditRepository,
  ) {}

  cancel(id: string, admin: Caller): Promise<void> {
    const call = this.registry.get(id);
    return call ? this.cancelHere(call, admin) : this.cancelStored(id, admin);
  }

  /** The audit entry is written afterwards, so that a call can be cancelled while the store is down. */
  private async cancelHere(call: Call, admin: Caller): Promise<void> {
    if (call.abortReason) return;
    call.abort('cancelled', { id: actorId(admin), name: admin.name });
    const { caller } = call.root;
    const details = { tool: call.name, requested_by: { id: actorId(caller), name: caller.name } };
    const entry = newAuditEntry(admin, ACTION, call.id, { details });
    const written = this.auditTrail
      .append([entry])
      .catch((error: Error) =>
        this.logger.error(`The audit trail lacks ${ACTION} by ${entry.caller}: ${error.message}`),
      );
    await within(AUDIT_WAIT_MS, written);
  }

  /** The replica that holds it sees the change, and stops it. */
  private async cancelStored(id: string, admin: Caller): Promise<void> {
    const cancelled_by = { id: actorId(admin), name: admin.name };
    const stored = await this.records.update(id, (call, tx) => {
      if (!isOpen(call)) throw new ConflictError('This call has ended already.');
      if (call.cancel_requested) return undefined;
      const requested_by = { id: call.owner.id, name: call.owner.name };
      tx.audit(admin, ACTION, id, { details: { tool: call.tool, requested_by } });
      return isUnstarted(call)
        ? { status: 'cancelled', cancelled_by }
        : { cancel_requested: true, cancelled_by };
    });
    if (!stored)
      throw new NotFoundError('This call has ended already, or it runs on another replica.');
  }
}
