import { Injectable } from '@nestjs/common';
import type { CallContext } from '../../catalogue/call-context';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { AttachedJobsService } from './attached-jobs.service';
import { DetachedJobsService } from './detached/detached-jobs.service';
import { isDetachedId } from './detached/job-record';
import type { Job, JobKeeper, JobRequest } from './job';
import {
  jobResult,
  type JobResult,
  killResult,
  type KillResult,
  readingResult,
  type ReadingResult,
} from './job-results';
import { LONGEST_CHARACTER } from './output-piece';

interface GetArguments {
  readonly job_id: string;
  readonly wait: number;
  readonly stdout_offset?: number;
  readonly stderr_offset?: number;
}

/** Gives both kinds of job one face. */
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

  async get(args: GetArguments, context: CallContext): Promise<ReadingResult> {
    const { caller, signal } = context;
    const { maxWaitSeconds, outputBytes } = this.settings.hostops;
    const reading = await this.keeperOf(args.job_id, context)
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
    return killResult(await this.keeperOf(id, context)?.kill(context.caller.id, id));
  }

  async list({ caller, mayUseHost }: CallContext): Promise<{ result: JobResult[] }> {
    const inReach = ({ host }: Job): boolean => mayUseHost?.(host) ?? true;
    const jobs = [
      ...(await this.detached.list(caller.id, inReach)),
      ...this.attached.list(caller.id).filter(inReach),
    ];
    return { result: jobs.sort((a, b) => a.startedAt.localeCompare(b.startedAt)).map(jobResult) };
  }

  /** A caller's own job may lie beyond its reach: a grant can be narrowed, or differ by tool. */
  private keeperOf(id: string, { caller, mayUseHost }: CallContext): JobKeeper | undefined {
    const keeper = isDetachedId(id) ? this.detached : this.attached;
    const host = mayUseHost && keeper.hostOf(caller.id, id);
    return host === undefined || mayUseHost?.(host) ? keeper : undefined;
  }
}
