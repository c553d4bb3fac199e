import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable, Logger } from '@nestjs/common';
import { ToolFailure } from '../../../common/tool-error';
import { Settings } from '../../../config/settings';
import { groupBy } from '../../group-by';
import { perStream } from '../../remote/remote-command';
import { runsSudo } from '../../shell/runs-sudo';
import type { Job, JobHandle, JobOwner, JobRequest, Reading } from '../job';
import { expiredJobs, RUNNING } from '../job';
import { type ReadRequest, readWindows, UNREAD } from '../job-output';
import { JobHostService, LaunchUnconfirmedError } from './job-host.service';
import { type JobRecord, JobRecordStore, newDetachedId, RECORD_VERSION } from './job-record.store';
import { type Report, stateIn, windowIn } from './job-report';
import { inspectScript, readScript, removeScript, segmentBytesFor } from './job-scripts';

const FIRST_POLL_MS = 50;
const SLOWEST_POLL_MS = 2000;
/** How long a host's last answer is still used while the next request is pending. */
const ANSWER_LASTS_MS = 10_000;

type HostAnswer = { readonly at: number; readonly jobs: readonly Job[] };

/** Jobs that live on their host, and need neither a connection nor this process. */
@Injectable()
export class DetachedJobsService {
  private readonly logger = new Logger('Jobs');
  private readonly asking = new Map<string, Promise<unknown>>();
  private readonly answers = new Map<string, HostAnswer>();

  constructor(
    private readonly records: JobRecordStore,
    private readonly hosts: JobHostService,
    private readonly settings: Settings,
  ) {}

  async start({ id: owner, name: ownerName }: JobOwner, request: JobRequest): Promise<Job> {
    const { host, command, cwd, sudo } = request;
    this.refuseTerminal(request);
    const record: JobRecord = {
      version: RECORD_VERSION,
      id: newDetachedId(),
      owner,
      ownerName,
      host,
      command,
      cwd,
      startedAt: new Date().toISOString(),
      sudo: runsSudo(command, sudo),
      segmentBytes: segmentBytesFor(this.settings.hostops.jobBufferBytes),
      launched: false,
      state: RUNNING,
      cursors: perStream(() => UNREAD),
    };
    // The record comes first, so that a crash leaves no job that nobody knows of.
    this.records.save(record);
    try {
      await this.hosts.launch(record);
    } catch (error) {
      if (!(error instanceof LaunchUnconfirmedError)) this.records.remove(record.id);
      throw error;
    }
    const job = this.records.update(record, { launched: true });
    await this.prune(job);
    return job;
  }

  find(owner: string, id: string): JobHandle | undefined {
    const job = this.records.find(owner, id);
    return job && { job, read: (request) => this.read(job, request), kill: () => this.kill(job) };
  }

  /** The owner's jobs, or everyone's. Asks the hosts of running jobs for their status. */
  async list(owner?: string, isWanted: (job: Job) => boolean = () => true): Promise<Job[]> {
    const records = this.records.list(owner).filter(isWanted);
    const perHost = groupBy(records, ({ host }) => host).map((group) => this.refreshAll(group));
    return (await Promise.all(perHost)).flat();
  }

  /** Everyone's jobs. A request to a slow host continues in the background, for the next list. */
  async listWithin(seconds: number): Promise<Job[]> {
    const startedAt = Date.now();
    const running = this.records.list().filter(({ state }) => state.status === 'running');
    const asked = groupBy(running, ({ host }) => host).map((group) => this.askOnce(group));
    await Promise.race([Promise.all(asked), sleep(seconds * 1000, null, { ref: false })]);
    return this.records.list().map((record) => {
      if (record.state.status !== 'running' || Date.parse(record.startedAt) > startedAt)
        return record;
      const answer = this.answers.get(record.host);
      const seen = answer?.jobs.find(({ id }) => id === record.id);
      if (seen?.isStale) return seen;
      if (answer && startedAt - answer.at < ANSWER_LASTS_MS) return record;
      return withError(record, new Error('It has not answered yet.'));
    });
  }

  /** Concurrent lists share one request, so that requests do not pile up on an unresponsive host. */
  private askOnce(records: readonly [JobRecord, ...JobRecord[]]): Promise<unknown> {
    const [{ host }] = records;
    const asking =
      this.asking.get(host) ??
      this.refreshAll(records)
        .then((jobs) => this.answers.set(host, { at: Date.now(), jobs }))
        .finally(() => this.asking.delete(host));
    this.asking.set(host, asking);
    return asking;
  }

  private async read(found: JobRecord, request: ReadRequest): Promise<Reading> {
    const { waitSeconds, offsets, limit, signal } = request;
    if (waitSeconds > 0) await this.waitForEnd(found, waitSeconds, signal);

    const record = this.records.find(found.owner, found.id) ?? found;
    const from = perStream((stream) => offsets[stream] ?? record.cursors[stream].offset);
    const script = readScript(record, from, limit);
    const report = await this.hosts.ask(record, script, limit).catch(unreachable(record));
    // Nobody receives the reply to a cancelled call, so it must not mark any output as read.
    signal.throwIfAborted();
    const job = this.saveState(record, report);
    const windows = perStream((stream) => windowIn(report, stream));
    const finished = job.state.status !== 'running';
    const { output, cursors } = readWindows(windows, record.cursors, offsets, finished);
    if (!report.has('missing')) this.records.update(job, { cursors });
    return { ...job, output };
  }

  private async kill(record: JobRecord): Promise<boolean | undefined> {
    if (record.state.status === 'done' || record.state.endConfirmed) return undefined;
    const fail = unreachable(record, 'The kill was not confirmed. ');
    const report = await this.hosts.kill(record).catch(fail);
    const { state } = this.saveState(record, report);
    return report.has('signalled') ? (state.endConfirmed ?? undefined) : undefined;
  }

  /** Handles one host's jobs in sequence, so that an unresponsive host costs only one timeout. */
  private async refreshAll(records: readonly JobRecord[]): Promise<Job[]> {
    const fresh = records.filter(({ state }) => state.status !== 'running');
    const running = records.filter(({ state }) => state.status === 'running');
    for (const [index, record] of running.entries()) {
      try {
        fresh.push(this.saveState(record, await this.hosts.ask(record, inspectScript(record))));
      } catch (error) {
        return [...fresh, ...running.slice(index).map((rest) => withError(rest, error))];
      }
    }
    return fresh;
  }

  private async waitForEnd(record: JobRecord, seconds: number, signal: AbortSignal): Promise<void> {
    const deadline = performance.now() + seconds * 1000;
    for (let pause = FIRST_POLL_MS; ; pause = Math.min(pause * 2, SLOWEST_POLL_MS)) {
      const report = await this.hosts.ask(record, inspectScript(record)).catch(unreachable(record));
      const left = deadline - performance.now();
      if (this.saveState(record, report).state.status !== 'running' || left <= 0) return;
      await sleep(Math.min(pause, left), undefined, { signal });
    }
  }

  private saveState(record: JobRecord, report: Report): JobRecord {
    const state = stateIn(report);
    // Another call, or another server, may be launching it right now.
    const age = Date.now() - Date.parse(record.startedAt);
    if (!record.launched && state.status === 'error' && age < this.hosts.timeoutMs) return record;
    return this.records.update(record, { state });
  }

  /** A record stays until its host has removed the files, so a later start tries again. */
  private async prune(newest: JobRecord): Promise<void> {
    const { jobHistory } = this.settings.hostops;
    if (this.records.list(newest.owner).length <= jobHistory + 1) return;
    // Jobs that ended unseen count towards the history too, which takes asking their hosts.
    await this.list(newest.owner);
    const seen = this.records.list(newest.owner).filter(({ id }) => id !== newest.id);
    const silent = new Set<string>();
    for (const record of expiredJobs(seen, jobHistory)) {
      if (silent.has(record.host)) continue;
      try {
        const report = await this.hosts.ask(record, removeScript(record));
        if (report.has('removed')) this.records.remove(record.id);
        else this.saveState(record, report);
      } catch (error) {
        silent.add(record.host);
        this.logger.warn(`Job ${record.id} was not pruned: ${(error as Error).message}`);
      }
    }
  }

  private refuseTerminal({ host, tty }: JobRequest): void {
    if (!tty && !this.settings.hostops.ptyHosts.includes(host)) return;
    const source = tty ? 'tty asks for one' : `HOSTOPS_MCP_PTY_HOSTS gives one to "${host}"`;
    throw new ToolFailure(
      `A detached job cannot have a terminal, which ends with its connection, but ${source}. ` +
        'Nothing was run. Start it without detach.',
    );
  }
}

function unreachable(record: JobRecord, prefix = ''): (error: unknown) => never {
  return (error) => {
    throw new ToolFailure(prefix + withError(record, error).state.error);
  };
}

function withError(record: JobRecord, cause: unknown): Job {
  const { id, host, state } = record;
  const last = state.exitCode === null ? state.status : `done with exit code ${state.exitCode}`;
  const error = `Job ${id} was last seen ${last}, but its host "${host}" cannot be asked now: ${(cause as Error).message}`;
  return { ...record, state: { ...state, error }, isStale: true };
}
