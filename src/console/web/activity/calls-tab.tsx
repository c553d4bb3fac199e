import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { errorSummary } from '../../../common/error-summary';
import type { Page } from '../../../http/page.dto';
import type { AuditEntry } from '../../../storage/logs/audit.repository';
import type { CallEntry } from '../../../storage/logs/call-log.repository';
import { callerName } from '../lib/callers';
import { clockTime, duration, json } from '../lib/format';
import { useGet } from '../lib/queries';
import { href, params, useParam } from '../router';
import { Control } from '../ui/controls';
import { Dialog } from '../ui/dialog';
import { Facts } from '../ui/facts';
import { Badge, Empty, Notice } from '../ui/feedback';
import { Icon } from '../ui/icon';
import { column, type Column } from '../ui/table';
import { TextBlock } from '../ui/text';
import { CallerButton, LogFilters, useLogFilter } from './log-filters';
import { LogView } from './log-view';
import { Plots } from './plots';

const OUTCOMES = [
  ['', 'Any outcome'],
  ['ok', 'Ok'],
  ['error', 'Error'],
  ['refused', 'Refused'],
  ['cancelled', 'Cancelled'],
] as const;

const NO_MATCH = (
  <Empty icon="search" title="No call matches">
    Calls that match will appear here as they end.
  </Empty>
);
const CONNECT = (
  <a class="button" href={href('connect')}>
    Connect a client
  </a>
);
const NO_CALLS = (
  <Empty icon="activity" title="No calls yet" action={CONNECT}>
    Every call appears here as it ends, with its arguments, output and timing.
  </Empty>
);

const TONES = { ok: 'good', error: 'bad', refused: 'warn', cancelled: 'plain' } as const;

function OutcomeBadge({ outcome }: Pick<CallEntry, 'outcome'>): VNode {
  return <Badge tone={TONES[outcome]}>{outcome}</Badge>;
}

function stepText({ action, caller, caller_name, details }: AuditEntry): string | undefined {
  const by = callerName(caller, caller_name);
  const reason = typeof details?.reason === 'string' ? `: ${details.reason}` : '';
  const texts: Record<string, string> = {
    'approval.request': 'Began to wait for approval',
    'approval.approve': `Approved by ${by}${reason}`,
    'approval.deny': `Denied by ${by}${reason}`,
    'approval.expire': 'Nobody approved it in time',
    'approval.void': `Its request became void${reason}`,
    'approval.interrupt': 'Interrupted, as its server stopped',
    'call.cancel': `Cancelled by ${by}`,
  };
  return texts[action];
}

/** What people decided about a call. The audit trail has that, and the call log does not. */
function Decisions({ callId }: { callId: string }): VNode | null {
  const { data, error } = useGet<Page<AuditEntry>>('audit', { target: callId });
  if (error) return <Notice tone="warn">Its approvals cannot be read. {error.message}</Notice>;
  const steps = data?.items.filter(stepText).reverse() ?? [];
  if (steps.length === 0) return null;
  return (
    <ul class="call-steps" aria-label="Decisions">
      {steps.map((step) => (
        <li>
          <span class="muted">{clockTime(step.time)}</span> {stepText(step)}
        </li>
      ))}
    </ul>
  );
}

function CallDialog({ call, onClose }: { call: CallEntry; onClose: () => void }): VNode {
  const { upload, version, caller, caller_name } = call;
  const facts = {
    Outcome: <OutcomeBadge outcome={call.outcome} />,
    Started: new Date(call.time).toLocaleString(),
    'Duration, with waiting': duration(call.duration_ms),
    Caller: caller_name ? `${caller_name} (${caller})` : callerName(caller),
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
      <Facts of={facts} />
      <Decisions callId={call.call_id} />
      <TextBlock label="Arguments" text={json(call.arguments ?? {})} />
      {call.error && <TextBlock label="Error" text={call.error} />}
      {call.output && <TextBlock label="Printed" text={call.output.trimEnd()} />}
    </Dialog>
  );
}

export function CallsTab({ upload, minutes }: { upload?: string; minutes: string }): VNode {
  const [outcome, setOutcome] = useParam('outcome');
  const [opened, setOpened] = useState<CallEntry>();
  const kept = { ...useLogFilter(), outcome };
  const filter = { ...kept, upload };
  const columns: Column<CallEntry>[] = [
    column('Time', 'muted', ({ time }) => clockTime(time)),
    column('Call', 'fill', (call) => (
      <button class="row-link inline mono" onClick={() => setOpened(call)}>
        <strong>{call.tool}</strong>{' '}
        <span class="muted">
          {call.error ? errorSummary(call.error) : JSON.stringify(call.arguments)}
        </span>
      </button>
    )),
    column('Caller', '', (call) => <CallerButton {...call} />),
    column('Outcome', '', ({ outcome }) => <OutcomeBadge outcome={outcome} />),
    column('Took', 'end', ({ duration_ms }) => duration(duration_ms)),
  ];
  const empty = Object.values(filter).some(Boolean) ? NO_MATCH : NO_CALLS;
  return (
    <>
      <Plots query={{ ...filter, minutes }} />
      <LogView route="calls" filter={filter} columns={columns} empty={empty}>
        <LogFilters subject="Tool or upload" />
        <Control aria-label="Outcome" options={OUTCOMES} value={outcome} onChange={setOutcome} />
        {upload && (
          <a
            class="button"
            href={href('activity') + params({ ...kept, minutes })}
            title="Remove this filter"
          >
            Upload: {upload} <Icon name="close" />
          </a>
        )}
      </LogView>
      {opened && <CallDialog call={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
