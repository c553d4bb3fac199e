import { z } from 'zod';
import { isDetachedId } from './detached/job-record.store';
import { type Job, jobStateSchema, type Reading } from './job';

const endConfirmed = z
  .boolean()
  .nullable()
  .describe('After a kill: whether the host confirmed that the processes ended');

export const jobSchema = z.object({
  id: z.string(),
  host: z.string(),
  command: z.string(),
  cwd: z.string(),
  status: jobStateSchema.shape.status,
  exit_code: z.int().nullable(),
  error: z.string(),
  end_confirmed: endConfirmed,
  detached: z.boolean(),
  started_at: z.string(),
});

export const readingSchema = jobSchema.extend({
  stdout: z.string(),
  stderr: z.string(),
  stdout_truncated: z.boolean().describe('Some output was dropped before it was read'),
  stderr_truncated: z.boolean(),
  stdout_bytes: z.int().describe('Total bytes written so far'),
  stderr_bytes: z.int(),
  stdout_offset: z.int().describe('Where this piece starts'),
  stderr_offset: z.int(),
  stdout_next_offset: z.int(),
  stderr_next_offset: z.int(),
  more: z.boolean().describe('More output is waiting: call again'),
});

export const killSchema = z.object({ result: z.boolean(), end_confirmed: endConfirmed });

export const ownedJobSchema = jobSchema.extend({
  owner: z.string(),
  owner_name: z.string().optional().describe("Its key's name when the job was started"),
  stale: z.boolean().describe('Its host does not answer, so the status is the last that was seen'),
});

export type OwnedJob = z.output<typeof ownedJobSchema>;
export type JobResult = z.output<typeof jobSchema>;
export type ReadingResult = z.output<typeof readingSchema>;
export type KillResult = z.output<typeof killSchema>;

export function jobResult({ id, host, command, cwd, startedAt, state }: Job): JobResult {
  const { status, exitCode, error, endConfirmed } = state;
  const outcome = { status, exit_code: exitCode, error, end_confirmed: endConfirmed };
  return { id, host, command, cwd, ...outcome, detached: isDetachedId(id), started_at: startedAt };
}

export function readingResult({ output: { stdout, stderr }, ...job }: Reading): ReadingResult {
  return {
    ...jobResult(job),
    stdout: stdout.text,
    stderr: stderr.text,
    stdout_truncated: stdout.truncated,
    stderr_truncated: stderr.truncated,
    stdout_bytes: stdout.total,
    stderr_bytes: stderr.total,
    stdout_offset: stdout.start,
    stderr_offset: stderr.start,
    stdout_next_offset: stdout.next,
    stderr_next_offset: stderr.next,
    more: stdout.more || stderr.more,
  };
}
