import type { VNode } from 'preact';
import type { Approval } from '../../../calls/approvals/approval.dto';
import { timeSpan } from '../lib/format';
import { useServerNow } from '../lib/hooks';
import { Badge, type Tone } from '../ui/feedback';

export const TONES: Record<Approval['status'], Tone> = {
  pending: 'warn',
  approved: 'good',
  running: 'good',
  completed: 'good',
  denied: 'bad',
  interrupted: 'bad',
  expired: 'plain',
  void: 'plain',
  cancelled: 'plain',
};

/** A call that has completed may have failed, so its label claims no success. */
const LABELS: Partial<Record<Approval['status'], string>> = {
  pending: 'waiting',
  completed: 'ran',
};

export function StatusBadge({ status }: Pick<Approval, 'status'>): VNode {
  return <Badge tone={TONES[status]}>{LABELS[status] ?? status}</Badge>;
}

export function TimeLeft({ until }: { until: string }): VNode {
  const seconds = Math.floor((Date.parse(until) - useServerNow(1000)) / 1000);
  return (
    <time dateTime={until} title={new Date(until).toLocaleString()}>
      {seconds > 0 ? timeSpan(seconds) : 'None'}
    </time>
  );
}
