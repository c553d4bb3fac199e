import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { followLinks, ignoreMissing, makeDirectory } from '../../common/disk';
import { ToolFailure } from '../../common/tool-error';
import { WriteLock } from '../../common/write-lock';
import { Settings } from '../../config/settings';
import { type Source, sourceSchema } from './source';

const LOCK_WAIT_MS = 10_000;

const fileSchema = z.object({ format: z.literal(1), sources: z.array(sourceSchema) });

/** The sources that were added at run time. They are data, so they are kept apart from the cache. */
@Injectable()
export class AddedSources {
  private readonly file: string;

  constructor({ paths }: Settings) {
    this.file = join(paths.data, 'llms-sources.json');
  }

  async read(): Promise<Source[]> {
    try {
      const text = (await readFile(this.file, 'utf8').catch(ignoreMissing))?.trim();
      return text ? fileSchema.parse(JSON.parse(text)).sources : [];
    } catch (error) {
      const reason =
        error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message;
      throw new ToolFailure(
        `${this.file} cannot be read, and is left as it is. Repair or remove it. ${reason}`,
      );
    }
  }

  /** Under a lock, as several processes may share the file. */
  async update(edit: (sources: Source[]) => Source[]): Promise<void> {
    await makeDirectory(dirname(this.file));
    for (const deadline = performance.now() + LOCK_WAIT_MS; performance.now() < deadline;) {
      const lock = await WriteLock.attempt(await followLinks(this.file));
      if (!lock) continue;
      try {
        const sources = edit(await this.read());
        await lock.prepare(`${JSON.stringify({ format: 1, sources }, null, 2)}\n`);
        if (await lock.commit()) return;
      } finally {
        await lock.release();
      }
    }
    throw new ToolFailure(`Other processes have kept ${this.file} busy. Try again.`);
  }
}
