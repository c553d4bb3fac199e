import type { VNode } from 'preact';
import { href, useParam } from '../router';
import { Control } from '../ui/controls';
import { PageHead, Tabs } from '../ui/layout';
import { CallsTab } from './calls-tab';
import { ChangesTab } from './changes-tab';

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

export function ActivityPage({ tab, upload }: { tab?: string; upload?: string }): VNode {
  const [minutes, setMinutes] = useParam('minutes', '60');
  const isAudit = tab === 'audit';
  return (
    <>
      <PageHead title="Activity" about="What has been called, and who changed what.">
        {!isAudit && (
          <Control
            aria-label="Period of the plots"
            options={PERIODS}
            value={minutes}
            onChange={setMinutes}
          />
        )}
      </PageHead>
      <Tabs current={isAudit ? href('activity', 'audit') : href('activity')} tabs={TABS} />
      {isAudit ? <ChangesTab /> : <CallsTab upload={upload} minutes={minutes} />}
    </>
  );
}
