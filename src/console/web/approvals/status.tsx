import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Approval } from '../../../calls/approvals/approval.dto';
import { serverNow } from '../lib/api';
import { timeSpan } from '../lib/format';
import { useInterval } from '../lib/hooks';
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
  const [, tick] = useState(0);
  useInterval(() => tick(Date.now()), 1000);
  const seconds = Math.floor((Date.parse(until) - serverNow()) / 1000);
  return (
    <time dateTime={until} title={new Date(until).toLocaleString()}>
      {seconds > 0 ? timeSpan(seconds) : 'None'}
    </time>
  );
}
