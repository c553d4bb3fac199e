import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { path } from '../../../common/rest-client';
import type { JobResult, KillResult, ReadingResult } from '../../../hostops/jobs/job-results';
import { api } from '../lib/api';
import { useAction, useGet } from '../lib/queries';
import { Button } from '../ui/controls';
import { confirm, Dialog } from '../ui/dialog';
import { Await, Badge, Empty, Notice, Problem } from '../ui/feedback';
import { column, type Column, Table } from '../ui/table';
import { TextBlock, Time } from '../ui/text';

type OwnedJob = JobResult & { owner: string };

const POLL_MS = 5000;
const OUTPUT_POLL_MS = 2000;
const TONES = { running: 'warn', done: 'good', killed: 'plain', error: 'bad' } as const;

const NO_JOBS = (
  <Empty icon="hosts" title="No jobs">
    A long command that an agent runs with <code>start</code> appears here, with its output.
  </Empty>
);

function JobBadge({ status, exit_code }: Pick<OwnedJob, 'status' | 'exit_code'>): VNode {
  if (status === 'done' && exit_code !== 0) return <Badge tone="bad">exit {exit_code}</Badge>;
  return <Badge tone={TONES[status]}>{status}</Badge>;
}

function JobDialog({ job, onClose }: { job: OwnedJob; onClose: () => void }): VNode {
  const query = { owner: job.owner };
  const loaded = useGet<ReadingResult>(path`jobs/${job.id}`, query, {
    refetchInterval: ({ state }) => (state.data ?? job).status === 'running' && OUTPUT_POLL_MS,
  });
  const now = loaded.data ?? job;
  const killing = useAction();
  const kill = async (): Promise<void> => {
    const text = `Its processes on ${job.host} are ended. Its output stays.`;
    if (!(await confirm({ title: `Kill job ${job.id}?`, text, verb: 'Kill' }))) return;
    const killed = await api<KillResult>('POST', path`jobs/${job.id}/kill`, { query });
    if (killed.end_confirmed === false) throw new Error('The host did not confirm that it ended.');
  };
  return (
    <Dialog wide title={`Job ${job.id} on ${job.host}`} onClose={onClose}>
      <div class="row">
        <JobBadge {...now} />
        <Time at={job.started_at} />
      </div>
      {now.error && <Notice tone="bad">{now.error}</Notice>}
      <TextBlock label="Command" text={job.command} />
      <Await query={loaded}>
        {({ stdout, stderr }) => (
          <>
            {stdout && <TextBlock label="End of stdout" text={stdout.trimEnd()} />}
            {stderr && <TextBlock label="End of stderr" text={stderr.trimEnd()} />}
            {!stdout && !stderr && <p class="muted">It has printed nothing.</p>}
          </>
        )}
      </Await>
      <Problem error={killing.error} />
      {now.status === 'running' && (
        <footer>
          <Button busy={killing.busy} onClick={() => killing.run(kill)}>
            Kill job
          </Button>
        </footer>
      )}
    </Dialog>
  );
}

export function Jobs(): VNode {
  const loaded = useGet<{ items: OwnedJob[] }>('jobs', {}, { refetchInterval: POLL_MS });
  const [opened, setOpened] = useState<OwnedJob>();
  const close = (): void => {
    setOpened(undefined);
  };
  const columns: Column<OwnedJob>[] = [
    column('Host', '', ({ host }) => <strong>{host}</strong>),
    column('Command', 'fill', (job) => (
      <button class="row-link inline mono" onClick={() => setOpened(job)}>
        {job.command}
      </button>
    )),
    column('Owner', 'muted', ({ owner }) => owner),
    column('Status', '', (job) => <JobBadge {...job} />),
    column('Started', 'end', ({ started_at }) => <Time at={started_at} />),
  ];
  return (
    <>
      <Await query={loaded}>
        {({ items }) => <Table items={items} keyField="id" columns={columns} empty={NO_JOBS} />}
      </Await>
      {opened && <JobDialog job={opened} onClose={close} />}
    </>
  );
}
