import { z } from 'zod';
import type { Caller } from '../../access/caller';
import type { PerStream, RemoteCommand } from '../remote/remote-command';
import type { ReadRequest, TextRange } from './job-output';

export const jobStateSchema = z.object({
  status: z.enum(['running', 'done', 'killed', 'error']),
  exitCode: z.int().nullable(),
  error: z.string(),
  /** Of a killed job: whether the host confirmed that its processes ended. */
  endConfirmed: z.boolean().nullable(),
});
export type JobState = z.output<typeof jobStateSchema>;

export const RUNNING: JobState = {
  status: 'running',
  exitCode: null,
  error: '',
  endConfirmed: null,
};

export const failed = (error: string): JobState => ({ ...RUNNING, status: 'error', error });

export type JobRequest = Pick<RemoteCommand, 'host' | 'command' | 'cwd' | 'sudo' | 'tty'>;

export type JobOwner = Pick<Caller, 'id' | 'name'>;

export interface Job extends Pick<JobRequest, 'host' | 'command' | 'cwd'> {
  readonly id: string;
  readonly owner: string;
  readonly ownerName?: string;
  readonly startedAt: string;
  readonly state: JobState;
  /** Its host does not answer, so the state is the last that was seen. */
  readonly isStale?: boolean;
}

/** A job of either kind, as it was found. */
export interface JobHandle {
  readonly job: Job;
  read(request: ReadRequest): Promise<Reading>;
  /** Resolves to whether the end was confirmed; to undefined where the job had ended already. */
  kill(): Promise<boolean | undefined>;
}

/** The finished jobs that exceed the history limit. The jobs must be in start order. */
export function expiredJobs<Kind extends Job>(jobs: readonly Kind[], history: number): Kind[] {
  return jobs.filter(({ state }) => state.status !== 'running').slice(0, -history);
}

export type Reading = Job & { readonly output: PerStream<TextRange> };
