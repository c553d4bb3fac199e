import type { VNode } from 'preact';
import type { CallEntry } from '../../../observability/activity/activity.dto';
import { duration, json } from '../lib/format';
import { href } from '../router';
import { Dialog } from '../ui/dialog';
import { Badge } from '../ui/feedback';
import { TextBlock } from '../ui/text';

const TONES = { ok: 'good', error: 'bad', refused: 'warn', cancelled: 'plain' } as const;

export function OutcomeBadge({ outcome }: Pick<CallEntry, 'outcome'>): VNode {
  return <Badge tone={TONES[outcome]}>{outcome}</Badge>;
}

export function CallDialog({ call, onClose }: { call: CallEntry; onClose: () => void }): VNode {
  const { upload, version, caller, caller_name } = call;
  const facts = {
    Outcome: <OutcomeBadge outcome={call.outcome} />,
    Started: new Date(call.time).toLocaleString(),
    Took: duration(call.duration_ms),
    Caller: caller_name ? `${caller_name} (${caller})` : caller,
    Upload: upload && (
      <a href={href('tools', upload)}>
        {upload}, version {version}
      </a>
    ),
    Id: <code>{call.call_id}</code>,
    'Made by call': call.parent_id && <code>{call.parent_id}</code>,
  };
  return (
    <Dialog wide title={call.tool} onClose={onClose}>
      <div class="stack">
        <dl class="facts">
          {Object.entries(facts).map(
            ([term, fact]) =>
              fact && (
                <div>
                  <dt>{term}</dt>
                  <dd>{fact}</dd>
                </div>
              ),
          )}
        </dl>
        <TextBlock label="Arguments" text={json(call.arguments ?? {})} />
        {call.error && <TextBlock label="Error" text={call.error} />}
        {call.output && <TextBlock label="Printed" text={call.output.trimEnd()} />}
      </div>
    </Dialog>
  );
}
