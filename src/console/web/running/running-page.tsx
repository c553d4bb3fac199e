import type { UseQueryResult } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import type { Running, RunningCall } from '../../../running/running.dto';
import { serverNow } from '../lib/api';
import { useDebounced } from '../lib/hooks';
import { type Paged, usePaged } from '../lib/queries';
import { useParam } from '../router';
import { Search } from '../ui/controls';
import { Await, Notice } from '../ui/feedback';
import { PageHead } from '../ui/layout';
import { Pager } from '../ui/table';
import { CallsTable } from './calls-table';
import { Gauges, WorkersTable } from './pool';

const REFRESH_MS = 1500;

export function RunningPage(): VNode {
  const [typed, setTyped] = useParam('q');
  const q = useDebounced(typed.trim());
  const paged = usePaged<RunningCall>('running', { q }, { refetchInterval: REFRESH_MS });
  // Each page of calls comes with the queue and the workers.
  const query = paged as Paged<RunningCall> & UseQueryResult<Running>;
  // Ages are as of the answer, so that they stand still when the server does.
  const now = (query.dataUpdatedAt || Date.now()) + serverNow() - Date.now();
  return (
    <>
      <PageHead title="Running" about="Calls that have not ended, the queue and the workers.">
        <Search label="Tool or caller" value={typed} onChange={setTyped} />
      </PageHead>
      <Await<Running> query={query}>
        {(running) => (
          <>
            <Gauges running={running} />
            <p class="hint">
              The figures and the workers are for this server only ({running.replica}). Calls on
              other replicas or stdio processes are listed only if they run in the background or
              wait for approval.
            </p>
            <h2 class="section-title">Calls</h2>
            {running.store_problem && (
              <Notice tone="warn">
                Calls on other replicas cannot be listed now. {running.store_problem}
              </Notice>
            )}
            <CallsTable calls={running.items} now={now} isFiltered={q !== ''} />
            <Pager paged={paged} />
            <h2 class="section-title">Workers</h2>
            <WorkersTable groups={running.workers.groups} />
          </>
        )}
      </Await>
    </>
  );
}
