import { Injectable, Logger } from '@nestjs/common';
import type { Caller } from '../../access/caller';
import { NotFoundError } from '../../common/refusals';
import { auditEvent, AuditRepository } from '../../storage/logs/audit.repository';
import { AttachedJobsService } from './attached-jobs.service';
import { DetachedJobsService } from './detached/detached-jobs.service';
import { isDetachedId } from './detached/job-record';
import type { JobRunner } from './job';
import {
  jobResult,
  killResult,
  type KillResult,
  type OwnedJob,
  readingResult,
  type ReadingResult,
} from './job-results';

const TAIL_BYTES = 16_384;

/** The jobs of every owner, for an admin. */
@Injectable()
export class AllJobsService {
  private readonly logger = new Logger('Jobs');

  constructor(
    private readonly attached: AttachedJobsService,
    private readonly detached: DetachedJobsService,
    private readonly audit: AuditRepository,
  ) {}

  /** Newest first. */
  async list(): Promise<OwnedJob[]> {
    const detached = [...new Set(this.detached.owners())].map((owner) => this.detached.list(owner));
    const attached = [...new Set(this.attached.owners())].map((owner) => this.attached.list(owner));
    return [...(await Promise.all(detached)), ...attached]
      .flat()
      .sort((a, b) => b.startedAt.localeCompare(a.startedAt))
      .map((job) => ({ ...jobResult(job), owner: job.owner }));
  }

  /** Reads at offsets, so the owner's place in the output does not move. */
  async tail(owner: string, id: string): Promise<ReadingResult> {
    const reading = await this.runnerOf(id).read(owner, id, {
      waitSeconds: 0,
      offsets: { stdout: -TAIL_BYTES, stderr: -TAIL_BYTES },
      limit: TAIL_BYTES,
      signal: new AbortController().signal,
    });
    if (reading) return readingResult(reading);
    throw new NotFoundError('That owner has no job with that id.');
  }

  async kill(owner: string, id: string, caller: Caller): Promise<KillResult> {
    const confirmed = await this.runnerOf(id).kill(owner, id);
    if (confirmed !== undefined) {
      await this.audit
        .append([auditEvent(caller, 'job.kill', id, { details: { owner } })])
        .catch((error: Error) =>
          this.logger.warn(
            `The kill of job ${id} is missing from the audit trail. ${error.message}`,
          ),
        );
    }
    return killResult(confirmed);
  }

  private runnerOf(id: string): JobRunner {
    return isDetachedId(id) ? this.detached : this.attached;
  }
}
