import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AuditEntry } from '../../../observability/activity/activity.dto';
import { clockTime } from '../lib/format';
import { useSettled } from '../lib/hooks';
import { href } from '../router';
import { Control, Search } from '../ui/controls';
import { Empty } from '../ui/feedback';
import { type Column, PageHead, Tabs } from '../ui/layout';
import { CallsTab } from './calls-tab';
import { JournalView } from './journal-view';

const PERIODS = [
  ['5', 'Last 5 minutes'],
  ['60', 'Last hour'],
  ['1440', 'Last 24 hours'],
  ['10080', 'Last 7 days'],
] as const;

function inWords(details: Readonly<Record<string, unknown>>): string {
  return Object.entries(details)
    .map(([name, value]) => ({ name, parts: [value ?? []].flat() }))
    .filter(({ parts }) => parts.length > 0)
    .map(({ name, parts }) => {
      const texts = parts.map((part) => (typeof part === 'string' ? part : JSON.stringify(part)));
      return `${name}: ${texts.join(', ')}`;
    })
    .join(' · ');
}

const AUDIT_COLUMNS: Column<AuditEntry>[] = [
  { title: 'Time', class: 'muted', cell: ({ time }) => clockTime(time) },
  { title: 'Change', cell: ({ action }) => <code>{action}</code> },
  {
    title: 'Target',
    class: 'fill',
    cell: ({ target, version, details }) => {
      const more = inWords({ version, ...details });
      return (
        <span title={more}>
          <strong>{target}</strong> <span class="muted">{more}</span>
        </span>
      );
    },
  },
  { title: 'By', class: 'extra', cell: ({ caller, caller_name }) => caller_name ?? caller },
];

function AuditTab(): VNode {
  const [typed, setTyped] = useState('');
  const target = useSettled(typed.trim());
  const empty = (
    <Empty icon="activity" title="No changes">
      Each change to an upload, a policy, a key or a secret appears here, with who made it.
    </Empty>
  );
  return (
    <JournalView route="audit" filter={{ target }} columns={AUDIT_COLUMNS} empty={empty}>
      <Search label="Target name" value={typed} onChange={setTyped} />
    </JournalView>
  );
}

export function ActivityPage({ tab, upload }: { tab?: string; upload?: string }): VNode {
  const [minutes, setMinutes] = useState('60');
  const isAudit = tab === 'audit';
  return (
    <>
      <PageHead title="Activity" about="What is being called, and who changed what.">
        {!isAudit && (
          <Control
            aria-label="Period of the plots"
            options={PERIODS}
            value={minutes}
            onChange={setMinutes}
          />
        )}
      </PageHead>
      <Tabs
        current={isAudit ? href('activity', 'audit') : href('activity')}
        tabs={[
          [href('activity'), 'Calls'],
          [href('activity', 'audit'), 'Changes'],
        ]}
      />
      {isAudit ? <AuditTab /> : <CallsTab upload={upload} minutes={minutes} />}
    </>
  );
}
