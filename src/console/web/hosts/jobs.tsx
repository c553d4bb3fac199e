import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { OwnedJob } from '../../../hostops/jobs/job-results';
import { ownerName } from '../lib/callers';
import { useGet } from '../lib/queries';
import { Await, Empty } from '../ui/feedback';
import { column, type Column, Table } from '../ui/table';
import { Time } from '../ui/text';
import { JobBadge, JobDialog } from './job-dialog';

const POLL_MS = 3000;
/** A host that takes longer leaves its jobs as they were last seen. */
const WAIT_SECONDS = 1;

const NO_JOBS = (
  <Empty icon="hosts" title="No jobs">
    A long command that an agent starts on a host appears here, with its output.
  </Empty>
);

export function Jobs(): VNode {
  const jobs = useGet<{ items: OwnedJob[] }>(
    'jobs',
    { wait: WAIT_SECONDS },
    { refetchInterval: POLL_MS },
  );
  const [opened, setOpened] = useState<OwnedJob>();
  const listed = jobs.data?.items.find(
    ({ id, started_at }) => id === opened?.id && started_at === opened.started_at,
  );
  const columns: Column<OwnedJob>[] = [
    column('Host', '', ({ host }) => <strong>{host}</strong>),
    column('Command', 'fill', (job) => (
      <button class="row-link inline mono" onClick={() => setOpened(job)}>
        {job.command}
      </button>
    )),
    column('Owner', 'muted', ({ owner, owner_name }) => (
      <span title={owner}>{ownerName(owner, owner_name)}</span>
    )),
    column('Status', '', (job) => <JobBadge {...job} />),
    column('Started', 'end', ({ started_at }) => <Time at={started_at} />),
  ];
  return (
    <>
      <Await query={jobs}>
        {({ items }) => <Table items={items} keyField="id" columns={columns} empty={NO_JOBS} />}
      </Await>
      <p class="hint">
        A client that connects over stdio runs a server of its own, and so does each other replica.
        Their jobs are not listed here, unless they are detached and share this server’s home.
      </p>
      {opened && <JobDialog job={listed ?? opened} onClose={() => setOpened(undefined)} />}
    </>
  );
}
