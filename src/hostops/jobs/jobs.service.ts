import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import type { CallContext } from '../../catalogue/call-context';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { AttachedJobsService } from './attached-jobs.service';
import { DetachedJobsService } from './detached/detached-jobs.service';
import { isDetachedId } from './detached/job-record';
import type { Job, JobRequest, JobRunner } from './job';
import { LONGEST_CHARACTER } from './job-output';
import {
  jobResult,
  type JobResult,
  killResult,
  type KillResult,
  readingResult,
  type ReadingResult,
} from './job-results';

export const jobId = z.string().min(1).describe('The id that start returned');

const offset = z
  .int()
  .optional()
  .describe('Read from this byte instead of the unread part; negative counts from the end');

export const getJobInput = z.object({
  job_id: jobId,
  wait: z.number().min(0).default(0).describe('Seconds to wait for the job to end'),
  stdout_offset: offset,
  stderr_offset: offset,
});

/** A caller's own jobs, attached and detached. */
@Injectable()
export class JobsService {
  constructor(
    private readonly attached: AttachedJobsService,
    private readonly detached: DetachedJobsService,
    private readonly settings: Settings,
  ) {}

  async start(
    { detach, ...request }: JobRequest & { detach: boolean },
    { caller }: CallContext,
  ): Promise<JobResult> {
    return jobResult(await (detach ? this.detached : this.attached).start(caller.id, request));
  }

  async get(args: z.output<typeof getJobInput>, context: CallContext): Promise<ReadingResult> {
    const { caller, signal } = context;
    const { maxWaitSeconds, outputBytes } = this.settings.hostops;
    const reading = await this.runnerOf(args.job_id, context)
      ?.read(caller.id, args.job_id, {
        waitSeconds: Math.min(args.wait, maxWaitSeconds),
        offsets: { stdout: args.stdout_offset, stderr: args.stderr_offset },
        limit: Math.max(outputBytes, LONGEST_CHARACTER),
        signal,
      })
      .catch((error: unknown) => {
        throw signal.aborted ? new ToolFailure('Cancelled; the job goes on.') : error;
      });
    if (reading) return readingResult(reading);
    throw new ToolFailure(
      `Unknown job ${JSON.stringify(args.job_id)}. list_jobs shows yours. Old finished jobs are ` +
        'dropped, and only detached ones outlive a restart of the server.',
    );
  }

  async kill(id: string, context: CallContext): Promise<KillResult> {
    return killResult(await this.runnerOf(id, context)?.kill(context.caller.id, id));
  }

  async list({ caller, mayUseHost }: CallContext): Promise<{ result: JobResult[] }> {
    const isPermitted = ({ host }: Job): boolean => mayUseHost?.(host) ?? true;
    const jobs = [
      ...(await this.detached.list(caller.id, isPermitted)),
      ...this.attached.list(caller.id).filter(isPermitted),
    ];
    return { result: jobs.sort((a, b) => a.startedAt.localeCompare(b.startedAt)).map(jobResult) };
  }

  /** A caller may have lost the right to its job's host: a grant can be narrowed, or differ by tool. */
  private runnerOf(id: string, { caller, mayUseHost }: CallContext): JobRunner | undefined {
    const runner = isDetachedId(id) ? this.detached : this.attached;
    const host = mayUseHost && runner.hostOf(caller.id, id);
    return host === undefined || mayUseHost?.(host) ? runner : undefined;
  }
}
