import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { errorCode } from '../../../common/disk';
import { isObject } from '../../../common/is-object';
import { ToolFailure } from '../../../common/tool-error';
import { Settings } from '../../../config/settings';
import { jobStateSchema } from '../job';
import { cursorSchema } from '../job-output';

export const RECORD_VERSION = 1;

/** An id becomes a file name here and on the host, so its format is checked strictly. */
const DETACHED_ID = /^d-[\da-f]{16}$/;

export const isDetachedId = (id: string): boolean => DETACHED_ID.test(id);
export const newDetachedId = (): string => `d-${randomBytes(8).toString('hex')}`;

const jobRecordSchema = z.object({
  version: z.literal(RECORD_VERSION),
  id: z.string().regex(DETACHED_ID),
  owner: z.string(),
  ownerName: z.string().optional(),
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
  /** The last known state. The host is authoritative. */
  state: jobStateSchema,
  cursors: z.object({ stdout: cursorSchema, stderr: cursorSchema }),
});

export type JobRecord = z.output<typeof jobRecordSchema>;

/**
 * One small file for each detached job, so that servers which share a home never write over each
 * other's jobs. Access is synchronous: no call comes between reading a record and replacing it.
 */
@Injectable()
export class JobRecordStore {
  private readonly logger = new Logger('Jobs');
  private readonly directory: string;

  constructor(settings: Settings) {
    this.directory = join(settings.paths.data, 'jobs');
  }

  /** With no owner, anyone's. */
  find(owner: string | undefined, id: string): JobRecord | undefined {
    const json = this.load(id);
    if (!isObject(json) || (owner !== undefined && json.owner !== owner)) return undefined;
    const record = jobRecordSchema.safeParse(json).data;
    if (record?.id === id) return record;
    throw new ToolFailure(
      json.version === RECORD_VERSION
        ? `The record of job ${id} is damaged. Repair or delete ${this.pathOf(id)}.`
        : `The record of job ${id} has format version ${JSON.stringify(json.version)}, and this ` +
            `server reads version ${RECORD_VERSION}. Use the version of MCP Box that started it.`,
    );
  }

  /** Oldest first. A record that cannot be read is left as it is. */
  list(owner?: string): JobRecord[] {
    const records = this.ids().flatMap((id) => {
      try {
        return this.find(owner, id) ?? [];
      } catch (error) {
        this.logger.warn((error as Error).message);
        return [];
      }
    });
    return records.sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  }

  save(record: JobRecord): void {
    try {
      mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      writeFileAtomic.sync(this.pathOf(record.id), JSON.stringify(record), { mode: 0o600 });
    } catch (error) {
      throw new ToolFailure(`The job's record cannot be written: ${(error as Error).message}`);
    }
  }

  /** Changes only these fields of the stored record, unless that has been removed. */
  update(record: JobRecord, change: Partial<JobRecord>): JobRecord {
    const stored = this.find(record.owner, record.id);
    const updated = { ...(stored ?? record), ...change };
    if (stored && JSON.stringify(stored) !== JSON.stringify(updated)) this.save(updated);
    return updated;
  }

  remove(id: string): void {
    rmSync(this.pathOf(id), { force: true });
  }

  private ids(): string[] {
    const names = existsSync(this.directory) ? readdirSync(this.directory) : [];
    return names.map((name) => name.replace(/\.json$/, '')).filter(isDetachedId);
  }

  private load(id: string): unknown {
    try {
      return JSON.parse(readFileSync(this.pathOf(id), 'utf8').trim());
    } catch (error) {
      if (errorCode(error) === 'ENOENT') return undefined;
      this.logger.warn(`Skipped ${this.pathOf(id)}: ${(error as Error).message}`);
      return undefined;
    }
  }

  private pathOf(id: string): string {
    return join(this.directory, `${id}.json`);
  }
}
