import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { perStream, type PerStream, type StartedCommand } from '../remote/remote-command';
import { RemoteShell } from '../remote/remote-shell.service';
import type { Job, JobHandle, JobOwner, JobRequest, Reading } from './job';
import { expiredJobs, failed, RUNNING } from './job';
import { JobOutput, type ReadRequest, readWindows, UNREAD } from './job-output';

/** A job that lasts as long as its ssh connection. */
class AttachedJob implements JobHandle {
  private cursors = perStream(() => UNREAD);
  private termination?: Promise<boolean>;
  private readonly settled: Promise<void>;
  private readonly ended = new AbortController();

  constructor(
    public job: Job,
    private readonly remote: StartedCommand,
    private readonly output: PerStream<JobOutput>,
  ) {
    this.settled = this.finalState().then((state) => {
      this.job = { ...job, state };
      this.ended.abort();
    });
  }

  async read({ waitSeconds, offsets, limit, signal }: ReadRequest): Promise<Reading> {
    if (waitSeconds > 0) {
      const interrupted = AbortSignal.any([signal, this.ended.signal]);
      await sleep(waitSeconds * 1000, null, { signal: interrupted }).catch(() => undefined);
    }
    // Nobody receives the reply to a cancelled call, so it must not mark any output as read.
    signal.throwIfAborted();
    const windows = perStream((stream) =>
      this.output[stream].window(offsets[stream] ?? this.cursors[stream].offset, limit),
    );
    const finished = this.ended.signal.aborted;
    const { output, cursors } = readWindows(windows, this.cursors, offsets, finished);
    this.cursors = cursors;
    return { ...this.job, output };
  }

  async kill(): Promise<boolean | undefined> {
    if (this.ended.signal.aborted) return this.killAgain();
    this.termination ??= this.remote.terminate();
    await this.settled;
    return this.job.state.endConfirmed ?? undefined;
  }

  private async killAgain(): Promise<boolean | undefined> {
    if (this.job.state.endConfirmed !== false) return undefined;
    const confirmed = await this.remote.terminateAgain();
    if (confirmed) this.job = { ...this.job, state: { ...this.job.state, endConfirmed: true } };
    return confirmed;
  }

  private async finalState(): Promise<Job['state']> {
    try {
      const { exitCode } = await this.remote.ended;
      if (exitCode !== null) return { ...RUNNING, status: 'done', exitCode };
    } catch (error) {
      if (!this.termination) return failed((error as Error).message);
    }
    return { ...RUNNING, status: 'killed', endConfirmed: (await this.termination) ?? false };
  }
}

/** The jobs in this process's memory. `RemoteShell` ends them at shutdown. */
@Injectable()
export class AttachedJobsService {
  private readonly jobs = new Map<string, AttachedJob>();
  private readonly starting = new Set<{ owner: string }>();
  private lastId = 0;

  constructor(
    private readonly shell: RemoteShell,
    private readonly settings: Settings,
  ) {}

  async start({ id: owner, name: ownerName }: JobOwner, request: JobRequest): Promise<Job> {
    const { jobBufferBytes, jobHistory } = this.settings.hostops;
    this.checkJobLimit(owner);
    const output = perStream(() => new JobOutput(jobBufferBytes));
    const slot = { owner };
    this.starting.add(slot);
    try {
      const remote = await this.shell.start({
        ...request,
        onOutput: (stream, chunk) => output[stream].append(chunk),
      });
      for (const { id } of expiredJobs(this.list(owner), jobHistory)) this.jobs.delete(id);
      const { host, command, cwd } = request;
      const [id, startedAt] = [String(++this.lastId), new Date().toISOString()];
      const job = { id, owner, ownerName, host, command, cwd, startedAt, state: RUNNING };
      this.jobs.set(id, new AttachedJob(job, remote, output));
      return job;
    } finally {
      this.starting.delete(slot);
    }
  }

  find(owner: string, id: string): JobHandle | undefined {
    const found = this.jobs.get(id);
    return found?.job.owner === owner ? found : undefined;
  }

  /** With no owner, everyone's. */
  list(owner?: string): Job[] {
    const jobs = [...this.jobs.values()].map(({ job }) => job);
    return jobs.filter((job) => owner === undefined || job.owner === owner);
  }

  private checkJobLimit(owner: string): void {
    const { maxJobs } = this.settings.hostops;
    const running = this.list(owner).filter(({ state }) => state.status === 'running');
    const starting = [...this.starting].filter((slot) => slot.owner === owner);
    if (running.length + starting.length < maxJobs) return;
    throw new ToolFailure(
      `You have as many jobs running as HOSTOPS_MCP_MAX_JOBS allows (${maxJobs}). ` +
        'Wait for one with get_job, or end one with kill.',
    );
  }
}
