import { useQuery } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { path } from '../../../common/rest-client';
import type {
  JobResult,
  KillResult,
  OwnedJob,
  ReadingResult,
} from '../../../hostops/jobs/job-results';
import { api, hasStatus, LONG_TIMEOUT_MS } from '../lib/api';
import { rethrowWithoutToolAdvice, withoutToolAdvice } from '../lib/built-in-tools';
import { ownerName } from '../lib/callers';
import { useAction } from '../lib/queries';
import { Button } from '../ui/controls';
import { confirm, Dialog } from '../ui/dialog';
import { Await, Badge, Notice, Problem } from '../ui/feedback';
import { TextBlock, Time } from '../ui/text';
import { JobOutput } from './job-output';

const POLL_MS = 1000;
const TONES = { running: 'warn', done: 'good', killed: 'plain', error: 'bad' } as const;

export function JobBadge(job: JobResult & { stale?: boolean }): VNode {
  const { status, exit_code, end_confirmed, stale } = job;
  if (end_confirmed === false) return <Badge tone="bad">end not confirmed</Badge>;
  if (stale) return <Badge tone="plain">host not answering</Badge>;
  if (status === 'done' && exit_code !== 0) return <Badge tone="bad">exit {exit_code}</Badge>;
  return <Badge tone={TONES[status]}>{status}</Badge>;
}

function mayStillRun({ status, end_confirmed }: JobResult): boolean {
  return status === 'running' || end_confirmed === false;
}

function isGone(error?: Error | null): boolean {
  return hasStatus(error, 404);
}

function Output({ stdout, stderr, stdout_offset, stderr_offset }: ReadingResult): VNode {
  return (
    <>
      {stdout && <JobOutput stream="stdout" text={stdout} isCut={stdout_offset > 0} />}
      {stderr && <JobOutput stream="stderr" text={stderr} isCut={stderr_offset > 0} />}
      {!stdout && !stderr && <p class="muted">It has printed nothing.</p>}
    </>
  );
}

export function JobDialog({ job, onClose }: { job: OwnedJob; onClose: () => void }): VNode {
  // Numbers start again with the server, so the time is part of a job's identity.
  const query = { owner: job.owner, started_at: job.started_at };
  const reading = useQuery({
    queryKey: ['job', job.id, query],
    queryFn: ({ signal }) =>
      api<ReadingResult>('GET', path`jobs/${job.id}`, {
        query,
        signal,
        timeoutMs: LONG_TIMEOUT_MS,
      }).catch(rethrowWithoutToolAdvice),
    refetchInterval: ({ state }) =>
      !isGone(state.error) && mayStillRun(state.data ?? job) && POLL_MS,
  });
  const killing = useAction();
  const kill = async (): Promise<void> => {
    const text = `Its processes on ${job.host} are ended. Its output stays.`;
    if (!(await confirm({ title: `Kill job ${job.id}?`, text, verb: 'Kill' }))) return;
    const { result, end_confirmed } = await api<KillResult>('POST', path`jobs/${job.id}/kill`, {
      query,
    }).catch(rethrowWithoutToolAdvice);
    if (end_confirmed === false) throw new Error(`${job.host} did not confirm the end.`);
    if (!result && now.end_confirmed === false)
      throw new Error(`Its processes cannot be found from here. Look for them on ${job.host}.`);
  };

  const gone = [reading.error, killing.error].find(isGone);
  // While the host is silent, a reading is older than what the list says.
  const now = job.stale ? job : (reading.data ?? job);
  const isUnconfirmed = now.end_confirmed === false;
  return (
    <Dialog wide title={`Job ${job.id} on ${job.host}`} onClose={onClose}>
      <div class="row">
        {gone ? <Badge tone="plain">gone</Badge> : <JobBadge {...now} />}
        <span class="muted">
          Started by {ownerName(job.owner, job.owner_name)}, <Time at={job.started_at} />
        </span>
      </div>
      {gone && <Notice tone="warn">{gone.message}</Notice>}
      {!gone && now.error && <Notice tone="bad">{withoutToolAdvice(now.error)}</Notice>}
      {!gone && isUnconfirmed && (
        <Notice tone="warn">It was told to end, but may still be running on {job.host}.</Notice>
      )}
      <TextBlock label="Command" text={job.command} />
      {gone || job.stale ? (
        reading.data && <Output {...reading.data} />
      ) : (
        <Await query={reading}>{(output) => <Output {...output} />}</Await>
      )}
      {!gone && mayStillRun(now) && (
        <footer>
          <Button busy={killing.busy} onClick={() => killing.run(kill)}>
            {isUnconfirmed ? 'Kill again' : 'Kill job'}
          </Button>
        </footer>
      )}
      {!gone && mayStillRun(now) && <Problem error={killing.error} />}
    </Dialog>
  );
}
