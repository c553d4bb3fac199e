import type { VNode } from 'preact';
import type { UploadSummary } from '../../../tools/api/uploads.dto';
import { Badge } from '../ui/feedback';

const TONES = { served: 'good', disabled: 'plain', importing: 'warn', failed: 'bad' } as const;

export function StatusBadge({ status }: Pick<UploadSummary, 'status'>): VNode {
  return <Badge tone={TONES[status]}>{status}</Badge>;
}
