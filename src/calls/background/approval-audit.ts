import type { CallStatus, StoredCall } from '../../storage/calls/stored-calls.repository';
import type { Transaction } from '../../storage/transaction';

const ACTIONS: Record<CallStatus, string> = {
  pending: 'request',
  approved: 'approve',
  denied: 'deny',
  expired: 'expire',
  void: 'void',
  cancelled: 'cancel',
  running: 'run',
  completed: 'complete',
  interrupted: 'interrupt',
};

/** Audits the new status of a call that needed approval. Each entry can be read without the others. */
export function auditApproval(
  { id, status, tool, owner, inside, approval, problem, cancelled_by }: StoredCall,
  tx: Transaction,
): void {
  if (!approval) return;
  const { rules, hosts, upload, version, logged_arguments, decided_by, reason } = approval;
  const isDecision = status === 'approved' || status === 'denied';
  const actor = (isDecision && decided_by) || (status === 'cancelled' && cancelled_by) || owner;
  tx.audit(actor, `approval.${ACTIONS[status]}`, id, {
    version,
    details: {
      tool,
      upload,
      inside: inside?.tool,
      arguments: logged_arguments,
      hosts: hosts.map(({ alias }) => alias),
      rules,
      requested_by: { id: owner.id, name: owner.name },
      decided_by,
      reason: problem ?? reason,
    },
  });
}
