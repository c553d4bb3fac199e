import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import type { RemoteProcess } from '../remote/remote-command';
import { RemoteShell } from '../remote/remote-shell.service';
import {
  expiredJobs,
  type Job,
  type JobRequest,
  type JobRunner,
  type JobState,
  perStream,
  type PerStream,
  type Reading,
  type ReadRequest,
  readWindows,
  RUNNING,
} from './job';
import { JobOutput, UNREAD } from './job-output';

/** A job that lasts as long as its ssh connection. */
class AttachedJob implements Job {
  readonly startedAt = new Date().toISOString();
  state = RUNNING;
  private cursors = perStream(() => UNREAD);
  private termination?: Promise<boolean>;
  private readonly settled: Promise<void>;
  private readonly ended = new AbortController();

  constructor(
    readonly id: string,
    readonly owner: string,
    readonly host: string,
    readonly command: string,
    readonly cwd: string,
    private readonly remote: RemoteProcess,
    private readonly output: PerStream<JobOutput>,
  ) {
    this.settled = this.finalState().then((state) => {
      this.state = state;
      this.ended.abort();
    });
  }

  async read({ waitSeconds, offsets, limit, signal }: ReadRequest): Promise<Reading> {
    if (waitSeconds > 0) {
      const interrupted = AbortSignal.any([signal, this.ended.signal]);
      await sleep(waitSeconds * 1000, null, { signal: interrupted }).catch(() => undefined);
    }
    // Nobody receives the reply to a cancelled call, so it must not take any output.
    signal.throwIfAborted();
    const windows = perStream((stream) =>
      this.output[stream].window(offsets[stream] ?? this.cursors[stream].offset, limit),
    );
    const { output, cursors } = readWindows(windows, this.cursors, offsets, this.state);
    this.cursors = cursors;
    return { job: { ...this }, output };
  }

  async kill(): Promise<boolean | undefined> {
    if (this.state.status !== 'running') return undefined;
    this.termination ??= this.remote.terminate();
    await this.settled;
    return this.state.endConfirmed ?? undefined;
  }

  private async finalState(): Promise<JobState> {
    try {
      const { exitCode } = await this.remote.ended;
      if (exitCode !== null) return { ...RUNNING, status: 'done', exitCode };
    } catch (error) {
      if (!this.termination)
        return { ...RUNNING, status: 'error', error: (error as Error).message };
    }
    return { ...RUNNING, status: 'killed', endConfirmed: (await this.termination) ?? false };
  }
}

/** The jobs in this process's memory. `RemoteShell` ends them at shutdown. */
@Injectable()
export class AttachedJobsService implements JobRunner {
  private readonly jobs = new Map<string, AttachedJob>();
  private readonly starting = new Set<{ owner: string }>();
  private lastId = 0;

  constructor(
    private readonly shell: RemoteShell,
    private readonly settings: Settings,
  ) {}

  async start(owner: string, request: JobRequest): Promise<Job> {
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
      const job = new AttachedJob(String(++this.lastId), owner, host, command, cwd, remote, output);
      this.jobs.set(job.id, job);
      return job;
    } finally {
      this.starting.delete(slot);
    }
  }

  async read(owner: string, id: string, request: ReadRequest): Promise<Reading | undefined> {
    return this.find(owner, id)?.read(request);
  }

  async kill(owner: string, id: string): Promise<boolean | undefined> {
    return this.find(owner, id)?.kill();
  }

  hostOf(owner: string, id: string): string | undefined {
    return this.find(owner, id)?.host;
  }

  list(owner: string): Job[] {
    return [...this.jobs.values()].filter((job) => job.owner === owner);
  }

  owners(): string[] {
    return [...this.jobs.values()].map(({ owner }) => owner);
  }

  private find(owner: string, id: string): AttachedJob | undefined {
    const job = this.jobs.get(id);
    return job?.owner === owner ? job : undefined;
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
