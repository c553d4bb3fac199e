import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Approval } from '../../../calls/approvals/approval.dto';
import { ApiError, path } from '../../../common/rest-client';
import { api, hasStatus } from '../lib/api';
import { clockTime } from '../lib/format';
import { useAction } from '../lib/queries';
import { Button, Field } from '../ui/controls';
import { Notice, Problem } from '../ui/feedback';
import { Panel } from '../ui/layout';
import { TONES } from './status';

type Verb = 'approve' | 'deny';

/** The server itself waits 3 s for the call to start. */
const TIMEOUT_MS = 20_000;

function outcomeOf({ status, decided_by, decided_at, reason, inside }: Approval): string {
  // A runbook's earlier steps may have run.
  const unrun = inside ? 'This step was not run.' : 'Nothing was run.';
  const verb = status === 'denied' ? 'Denied' : 'Approved';
  const decision =
    decided_by &&
    decided_at &&
    `${verb} by ${decided_by.name ?? decided_by.id} (${clockTime(decided_at)}).`;
  const sequel = {
    pending: '',
    approved: 'The call is about to run.',
    running: 'The call is running.',
    completed: 'The call has run.',
    denied: unrun,
    expired: `This request expired before anyone approved it. ${unrun}`,
    void: `This request is void. ${unrun}`,
    cancelled: decision
      ? 'The call was then cancelled, and may have done part of its work.'
      : `The call was cancelled while it waited. ${unrun}`,
    interrupted: 'Its server stopped while the call ran, so it may have done part of its work.',
  }[status];
  return [decision, sequel, reason && `Reason: ${reason}`].filter(Boolean).join(' ');
}

interface DecisionProps {
  approval: Approval;
  /** Why this page cannot offer to approve for now. */
  obstacle?: string;
  onDecided: (decided: Approval) => void;
}

/** Approve and Deny while the call waits, and then what became of it. */
export function Decision({ approval, obstacle, onDecided }: DecisionProps): VNode {
  const { id, status, own } = approval;
  const [reason, setReason] = useState('');
  const [verb, setVerb] = useState<Verb>();
  const { busy, error, run } = useAction();
  const decide = (chosen: Verb): void =>
    run(async () => {
      setVerb(chosen);
      const options = { body: { reason }, timeoutMs: TIMEOUT_MS };
      try {
        onDecided(await api<Approval>('POST', path`approvals/${id}/${chosen}`, options));
      } catch (failure) {
        if (!hasStatus(failure, 0)) throw failure;
        throw new ApiError(0, 'The server did not answer, and may or may not have your decision.');
      }
    });

  const isPending = status === 'pending';
  const body = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // The button that had the focus is gone.
    if (!isPending && verb) body.current?.focus();
  }, [isPending]);

  const whyNot = own
    ? 'This is your own call, so someone else must approve it. You can still deny it.'
    : obstacle;
  const wasRefused = hasStatus(error, 409);
  // This is not a <form>, so that Enter in the field decides nothing.
  return (
    <Panel title="Decision">
      <div class="panel-body stack decision" ref={body} tabIndex={-1}>
        {isPending ? (
          <>
            {whyNot && <Notice tone="warn">{whyNot}</Notice>}
            <Field
              label="Reason"
              note="optional"
              rows={2}
              hint="The audit trail keeps it. If you deny the call, its caller is told it too."
              value={reason}
              onChange={setReason}
            />
            <Problem error={error} />
            <div class="pair">
              <Button
                icon="close"
                busy={busy && verb === 'deny'}
                disabled={busy && verb !== 'deny'}
                onClick={() => decide('deny')}
              >
                Deny
              </Button>
              <Button
                kind="primary"
                icon="check"
                busy={busy && verb === 'approve'}
                disabled={whyNot !== undefined || (busy && verb !== 'approve')}
                onClick={() => decide('approve')}
              >
                Approve
              </Button>
            </div>
          </>
        ) : (
          <>
            {wasRefused && <Problem error={error} />}
            <Notice tone={TONES[status]}>{outcomeOf(approval)}</Notice>
          </>
        )}
      </div>
    </Panel>
  );
}
