import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CallEntry } from '../../../observability/activity/activity.dto';
import { clockTime, duration } from '../lib/format';
import { useSettled } from '../lib/hooks';
import { href } from '../router';
import { Control, Search } from '../ui/controls';
import { Empty } from '../ui/feedback';
import { Icon } from '../ui/icon';
import type { Column } from '../ui/layout';
import { CallDialog, OutcomeBadge } from './call-dialog';
import { JournalView } from './journal-view';
import { Plots } from './plots';

const OUTCOMES = [
  ['', 'Any outcome'],
  ['ok', 'Ok'],
  ['error', 'Error'],
  ['refused', 'Refused'],
  ['cancelled', 'Cancelled'],
] as const;

function NoCalls({ isFiltered }: { isFiltered: boolean }): VNode {
  return isFiltered ? (
    <Empty icon="search" title="No call matches">
      A filter takes a whole name. Calls that match will appear here as they are made.
    </Empty>
  ) : (
    <Empty
      icon="activity"
      title="No calls yet"
      action={
        <a class="button" href={href('connect')}>
          Connect a client
        </a>
      }
    >
      Every call appears here as it is made, with its arguments, output and timing.
    </Empty>
  );
}

export function CallsTab({ upload, minutes }: { upload?: string; minutes: string }): VNode {
  const [tool, setTool] = useState('');
  const [outcome, setOutcome] = useState('');
  const [by, setBy] = useState<CallEntry>();
  const [opened, setOpened] = useState<CallEntry>();
  const filter = { tool: useSettled(tool.trim()), caller: by?.caller, outcome, upload };
  const columns: Column<CallEntry>[] = [
    { title: 'Time', class: 'muted extra', cell: ({ time }) => clockTime(time) },
    {
      title: 'Call',
      class: 'fill',
      cell: (call) => (
        <button class="row-link inline mono" onClick={() => setOpened(call)}>
          <strong>{call.tool}</strong>{' '}
          <span class="muted">{call.error ?? JSON.stringify(call.arguments)}</span>
        </button>
      ),
    },
    {
      title: 'Caller',
      class: 'extra',
      cell: (call) => (
        <button class="text-button" title="Show only this caller" onClick={() => setBy(call)}>
          {call.caller_name ?? call.caller}
        </button>
      ),
    },
    { title: 'Outcome', cell: ({ outcome }) => <OutcomeBadge outcome={outcome} /> },
    { title: 'Took', class: 'end', cell: ({ duration_ms }) => duration(duration_ms) },
  ];
  const empty = <NoCalls isFiltered={Object.values(filter).some(Boolean)} />;
  return (
    <>
      <Plots query={{ ...filter, minutes }} />
      <JournalView route="calls" filter={filter} columns={columns} empty={empty}>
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
      </JournalView>
      {opened && <CallDialog call={opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
