import { Injectable, Logger } from '@nestjs/common';
import { z } from 'zod';
import type { Caller } from '../../access/caller';
import type { CallContext } from '../../catalogue/call-context';
import { NotFoundError } from '../../common/refusals';
import { ToolFailure } from '../../common/tool-error';
import { Settings } from '../../config/settings';
import { AuditRepository, newAuditEntry } from '../../storage/logs/audit.repository';
import { AttachedJobsService } from './attached-jobs.service';
import { DetachedJobsService } from './detached/detached-jobs.service';
import { isDetachedId } from './detached/job-record.store';
import type { Job, JobHandle, JobOwner, JobRequest } from './job';
import { LONGEST_CHARACTER } from './job-output';
import { type KillResult, readingResult, type ReadingResult } from './job-results';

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

/**
 * Ordinary jobs are numbered anew after a restart, so `startedAt` is needed to identify one
 * exactly.
 */
export interface JobReference {
  readonly id: string;
  readonly owner: string;
  readonly startedAt?: string;
}

const GONE =
  'This job is gone. Old finished jobs are dropped, and only detached ones outlive a restart of the server.';

const TAIL_BYTES = 16_384;

/** Jobs of both kinds. A caller sees only its own, and an admin everyone's. */
@Injectable()
export class JobsService {
  private readonly logger = new Logger('Jobs');

  constructor(
    private readonly attached: AttachedJobsService,
    private readonly detached: DetachedJobsService,
    private readonly audit: AuditRepository,
    private readonly settings: Settings,
  ) {}

  start(owner: JobOwner, request: JobRequest, detach: boolean): Promise<Job> {
    return (detach ? this.detached : this.attached).start(owner, request);
  }

  async get(args: z.output<typeof getJobInput>, context: CallContext): Promise<ReadingResult> {
    const { signal } = context;
    const { maxWaitSeconds, outputBytes } = this.settings.hostops;
    const reading = await this.findOwn(args.job_id, context)
      ?.read({
        waitSeconds: Math.min(args.wait, maxWaitSeconds),
        offsets: { stdout: args.stdout_offset, stderr: args.stderr_offset },
        limit: Math.max(outputBytes, LONGEST_CHARACTER),
        signal,
      })
      .catch((error: unknown) => {
        throw signal.aborted ? new ToolFailure('Cancelled; the job keeps running.') : error;
      });
    if (reading) return readingResult(reading);
    throw new ToolFailure(
      `Unknown job ${JSON.stringify(args.job_id)}. list_jobs shows yours. Old finished jobs are ` +
        'dropped, and only detached ones outlive a restart of the server.',
    );
  }

  kill(id: string, context: CallContext): Promise<KillResult> {
    return kill(this.findOwn(id, context));
  }

  /** Oldest first. With no owner, everyone's. */
  async list(owner?: string, mayUseHost?: CallContext['mayUseHost']): Promise<Job[]> {
    const isPermitted = ({ host }: Job): boolean => mayUseHost?.(host) ?? true;
    const detached = await this.detached.list(owner, isPermitted);
    return oldestFirst([...detached, ...this.attached.list(owner).filter(isPermitted)]);
  }

  /** Everyone's jobs, oldest first. A slow host's jobs have their last known state. */
  async listWithin(seconds: number): Promise<Job[]> {
    return oldestFirst([...(await this.detached.listWithin(seconds)), ...this.attached.list()]);
  }

  /** Reads at offsets, so the owner's place in the output does not move. */
  async tail(reference: JobReference): Promise<ReadingResult> {
    const job = this.findExactly(reference);
    if (!job) throw new NotFoundError('That owner has no job with that id.');
    const offsets = { stdout: -TAIL_BYTES, stderr: -TAIL_BYTES };
    const { signal } = new AbortController();
    return readingResult(await job.read({ waitSeconds: 0, offsets, limit: TAIL_BYTES, signal }));
  }

  async killAsAdmin(reference: JobReference, caller: Caller): Promise<KillResult> {
    const { id, owner } = reference;
    const killed = await kill(this.findExactly(reference));
    if (!killed.result) return killed;
    const event = newAuditEntry(caller, 'job.kill', id, { details: { owner } });
    await this.audit.append([event]).catch(({ message }: Error) => {
      this.logger.warn(`The kill of job ${id} is missing from the audit trail. ${message}`);
    });
    return killed;
  }

  private find(owner: string, id: string): JobHandle | undefined {
    return (isDetachedId(id) ? this.detached : this.attached).find(owner, id);
  }

  private findExactly({ id, owner, startedAt }: JobReference): JobHandle | undefined {
    const found = this.find(owner, id);
    if (startedAt === undefined || found?.job.startedAt === startedAt) return found;
    throw new NotFoundError(GONE);
  }

  /** A caller may have lost the right to its job's host: a grant can be narrowed, or differ by tool. */
  private findOwn(id: string, { caller, mayUseHost }: CallContext): JobHandle | undefined {
    const found = this.find(caller.id, id);
    return found && (mayUseHost?.(found.job.host) ?? true) ? found : undefined;
  }
}

function oldestFirst(jobs: Job[]): Job[] {
  return jobs.sort((a, b) => a.startedAt.localeCompare(b.startedAt));
}

async function kill(job?: JobHandle): Promise<KillResult> {
  const confirmed = await job?.kill();
  return { result: confirmed !== undefined, end_confirmed: confirmed ?? null };
}
