import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AuditEntry } from '../../../storage/logs/audit.repository';
import { clockTime } from '../lib/format';
import { useDebounced, useFields } from '../lib/hooks';
import { href } from '../router';
import { Control, Search } from '../ui/controls';
import { Empty } from '../ui/feedback';
import { PageHead, Tabs } from '../ui/layout';
import { column, type Column } from '../ui/table';
import { CallsTab } from './calls-tab';
import { LogView } from './log-view';

const PERIODS = [
  ['5', 'Last 5 minutes'],
  ['60', 'Last hour'],
  ['1440', 'Last 24 hours'],
  ['10080', 'Last 7 days'],
] as const;
const TABS = [
  [href('activity'), 'Calls'],
  [href('activity', 'audit'), 'Changes'],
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
  column('Time', 'muted', ({ time }) => clockTime(time)),
  column('Change', '', ({ action }) => <code>{action}</code>),
  column('Target', 'fill', ({ target, version, details }) => {
    const more = inWords({ version, ...details });
    return (
      <span title={more}>
        <strong>{target}</strong> <span class="muted">{more}</span>
      </span>
    );
  }),
  column('By', '', ({ caller, caller_name }) => caller_name ?? caller),
];

function AuditTab(): VNode {
  const [typed, setTyped] = useState('');
  const target = useDebounced(typed.trim());
  const empty = (
    <Empty icon="activity" title="No changes">
      Each change to an upload, a policy, a key or a secret appears here, with who made it.
    </Empty>
  );
  return (
    <LogView route="audit" filter={{ target }} columns={AUDIT_COLUMNS} empty={empty}>
      <Search label="Target name" value={typed} onChange={setTyped} />
    </LogView>
  );
}

export function ActivityPage({ tab, upload }: { tab?: string; upload?: string }): VNode {
  const [{ minutes }, bind] = useFields({ minutes: '60' });
  const isAudit = tab === 'audit';
  return (
    <>
      <PageHead title="Activity" about="What is being called, and who changed what.">
        {!isAudit && (
          <Control aria-label="Period of the plots" options={PERIODS} {...bind('minutes')} />
        )}
      </PageHead>
      <Tabs current={isAudit ? href('activity', 'audit') : href('activity')} tabs={TABS} />
      {isAudit ? <AuditTab /> : <CallsTab upload={upload} minutes={minutes} />}
    </>
  );
}
