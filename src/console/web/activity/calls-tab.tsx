import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CallEntry } from '../../../storage/logs/call-log.repository';
import { clockTime, duration, json } from '../lib/format';
import { useDebounced } from '../lib/hooks';
import { href } from '../router';
import { Control, Search } from '../ui/controls';
import { Dialog } from '../ui/dialog';
import { Badge, Empty } from '../ui/feedback';
import { Icon } from '../ui/icon';
import { column, type Column } from '../ui/table';
import { TextBlock } from '../ui/text';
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
    A filter takes a whole name. Calls that match will appear here as they are made.
  </Empty>
);
const CONNECT = (
  <a class="button" href={href('connect')}>
    Connect a client
  </a>
);
const NO_CALLS = (
  <Empty icon="activity" title="No calls yet" action={CONNECT}>
    Every call appears here as it is made, with its arguments, output and timing.
  </Empty>
);

const TONES = { ok: 'good', error: 'bad', refused: 'warn', cancelled: 'plain' } as const;

function OutcomeBadge({ outcome }: Pick<CallEntry, 'outcome'>): VNode {
  return <Badge tone={TONES[outcome]}>{outcome}</Badge>;
}

function CallDialog({ call, onClose }: { call: CallEntry; onClose: () => void }): VNode {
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
  const known = Object.entries(facts).filter(([, fact]) => fact);
  return (
    <Dialog wide title={call.tool} onClose={onClose}>
      <dl class="facts">
        {known.map(([term, fact]) => (
          <div>
            <dt>{term}</dt>
            <dd>{fact}</dd>
          </div>
        ))}
      </dl>
      <TextBlock label="Arguments" text={json(call.arguments ?? {})} />
      {call.error && <TextBlock label="Error" text={call.error} />}
      {call.output && <TextBlock label="Printed" text={call.output.trimEnd()} />}
    </Dialog>
  );
}

export function CallsTab({ upload, minutes }: { upload?: string; minutes: string }): VNode {
  const [tool, setTool] = useState('');
  const [outcome, setOutcome] = useState('');
  const [by, setBy] = useState<CallEntry>();
  const [opened, setOpened] = useState<CallEntry>();
  const filter = { tool: useDebounced(tool.trim()), caller: by?.caller, outcome, upload };
  const columns: Column<CallEntry>[] = [
    column('Time', 'muted', ({ time }) => clockTime(time)),
    column('Call', 'fill', (call) => (
      <button class="row-link inline mono" onClick={() => setOpened(call)}>
        <strong>{call.tool}</strong>{' '}
        <span class="muted">{call.error ?? JSON.stringify(call.arguments)}</span>
      </button>
    )),
    column('Caller', '', (call) => (
      <button class="text-button" title="Show only this caller" onClick={() => setBy(call)}>
        {call.caller_name ?? call.caller}
      </button>
    )),
    column('Outcome', '', ({ outcome }) => <OutcomeBadge outcome={outcome} />),
    column('Took', 'end', ({ duration_ms }) => duration(duration_ms)),
  ];
  const empty = Object.values(filter).some(Boolean) ? NO_MATCH : NO_CALLS;
  return (
    <>
      <Plots query={{ ...filter, minutes }} />
      <LogView route="calls" filter={filter} columns={columns} empty={empty}>
        <Search label="Tool name" value={tool} onChange={setTool} />
        <Control aria-label="Outcome" options={OUTCOMES} value={outcome} onChange={setOutcome} />
        {upload && (
          <a class="button" href={href('activity')} title="Remove this filter">
            Upload: {upload} <Icon name="close" />
          </a>
        )}
        {by && (
          <button class="button" title="Remove this filter" onClick={() => setBy(undefined)}>
            Caller: {by.caller_name ?? by.caller} <Icon name="close" />
          </button>
        )}
      </LogView>
      {opened && <CallDialog call={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
