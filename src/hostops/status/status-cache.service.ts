import { Injectable, Logger } from '@nestjs/common';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { replaceFile } from '../../common/disk';
import { sha256 } from '../../common/sha256';
import { hostSchema } from '../ssh/host';
import { runtimeDirectory } from '../ssh/runtime-directory';
import { SshConfig } from '../ssh/ssh-config.service';
import { statusSchema } from './verdict';

const statusesSchema = z.object({
  /** Milliseconds since the epoch. */
  checkedAt: z.number(),
  /** Of the config that `hosts` lists in full; null where some alias could not be resolved. */
  configDigest: z.string().nullable(),
  hosts: z.array(z.object({ host: hostSchema, route: z.string(), status: statusSchema })),
});

export type Statuses = z.infer<typeof statusesSchema>;

/** The last statuses, shared by all servers of one user and SSH config. */
@Injectable()
export class StatusCache {
  private readonly logger = new Logger(StatusCache.name);

  constructor(private readonly config: SshConfig) {}

  /** Undefined where the file is missing or corrupt. */
  async read(): Promise<Statuses | undefined> {
    try {
      return statusesSchema.parse(JSON.parse(await readFile(this.file(), 'utf8')));
    } catch {
      return undefined;
    }
  }

  async write(statuses: Statuses): Promise<void> {
    try {
      await replaceFile(this.file(), JSON.stringify(statuses));
    } catch (error) {
      this.logger.warn(`Host statuses are not cached: ${(error as Error).message}`);
    }
  }

  private file(): string {
    const config = sha256(this.config.paths.configFile);
    return join(runtimeDirectory(), `statuses-${config.slice(0, 16)}.json`);
  }
}
