import { Injectable } from '@nestjs/common';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { RemoteShell } from '../remote/remote-shell';
import { AttachedJob } from './attached-job';
import { beyondHistory, type Job, type JobKeeper, type JobRequest, perStream } from './job';
import type { Reading, ReadRequest } from './job';
import { JobOutput } from './job-output';

/** The jobs in this process's memory. `RemoteShell` ends them at shutdown. */
@Injectable()
export class AttachedJobsService implements JobKeeper {
  private readonly jobs = new Map<string, AttachedJob>();
  private readonly starting = new Set<{ owner: string }>();
  private lastId = 0;

  constructor(
    private readonly shell: RemoteShell,
    private readonly settings: Settings,
  ) {}

  async start(owner: string, request: JobRequest): Promise<Job> {
    const { jobBufferBytes, jobHistory } = this.settings.hostops;
    this.checkRoom(owner);
    const output = perStream(() => new JobOutput(jobBufferBytes));
    const place = { owner };
    this.starting.add(place);
    try {
      const remote = await this.shell.start({
        ...request,
        onOutput: (stream, chunk) => output[stream].append(chunk),
      });
      for (const { id } of beyondHistory(this.list(owner), jobHistory)) this.jobs.delete(id);
      const job = new AttachedJob(String(++this.lastId), owner, request, remote, output);
      this.jobs.set(job.id, job);
      return job;
    } finally {
      this.starting.delete(place);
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

  private checkRoom(owner: string): void {
    const { maxJobs } = this.settings.hostops;
    const running = this.list(owner).filter(({ state }) => state.status === 'running');
    const starting = [...this.starting].filter((place) => place.owner === owner);
    if (running.length + starting.length < maxJobs) return;
    throw new ToolFailure(
      `You have as many jobs running as HOSTOPS_MCP_MAX_JOBS allows (${maxJobs}). ` +
        'Wait for one with get_job, or end one with kill.',
    );
  }
}
