import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { jobStateSchema } from '../job';

export const RECORD_VERSION = 1;

/** An id becomes a file name here and on the host, so nothing else may pass for one. */
const DETACHED_ID = /^d-[\da-f]{16}$/;

export const isDetachedId = (id: string): boolean => DETACHED_ID.test(id);
export const newDetachedId = (): string => `d-${randomBytes(8).toString('hex')}`;

const cursor = z.object({ offset: z.int().min(0), missed: z.boolean() });

export const jobRecordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  id: z.string().regex(DETACHED_ID),
  owner: z.string(),
  host: z.string(),
  command: z.string(),
  cwd: z.string(),
  startedAt: z.iso.datetime(),
  /** Whether the job may have the sudo password, which `kill` then needs too. */
  sudo: z.boolean(),
  /** The size of the output files on the host, fixed at the start. */
  segmentBytes: z.int().min(1),
  /** False until the host has said that the job runs. */
  launched: z.boolean(),
  /** As last seen: the host has the truth. */
  state: jobStateSchema,
  cursors: z.object({ stdout: cursor, stderr: cursor }),
});

export type JobRecord = z.output<typeof jobRecordSchema>;
