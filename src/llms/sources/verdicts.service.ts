import { mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Injectable, Logger } from '@nestjs/common';
import pLimit from 'p-limit';
import { z } from 'zod';
import { replaceFile } from '../../common/disk';
import { Settings } from '../../config/settings';
import { Indexes } from './indexes.service';
import { type Source, type Verdict, verdictSchema } from './source';

const PARALLEL_CHECKS = 32;

const checkSchema = z.object({ at: z.number(), verdicts: z.record(z.string(), verdictSchema) });
type Check = z.output<typeof checkSchema>;

/** Whether the sources are alive. The last check is kept in a file, which other processes share. */
@Injectable()
export class Verdicts {
  private readonly logger = new Logger(Verdicts.name);
  private readonly file: string;

  constructor(
    private readonly indexes: Indexes,
    private readonly settings: Settings,
  ) {
    this.file = join(settings.paths.cache, 'llms', 'verdicts.json');
  }

  async of(
    sources: readonly Source[],
    refresh: boolean,
  ): Promise<{ checked_ago: number; sources: (Source & Verdict)[] }> {
    const kept = refresh ? undefined : await this.kept(sources);
    const { at, verdicts } = kept ?? (await this.check(sources));
    return {
      checked_ago: kept ? (Date.now() - at) / 1000 : 0,
      sources: sources.map((source) => ({ ...source, ...(verdicts[source.index] as Verdict) })),
    };
  }

  /** Only a recent check of exactly these sources counts, so an add or a removal outdates it. */
  private async kept(sources: readonly Source[]): Promise<Check | undefined> {
    const check = await readFile(this.file, 'utf8')
      .then((text) => checkSchema.parse(JSON.parse(text)))
      .catch(() => undefined);
    if (!check || Math.abs(Date.now() - check.at) >= this.settings.llms.verdictSeconds * 1000)
      return undefined;
    const urls = [...new Set(sources.map(({ index }) => index))];
    return Object.keys(check.verdicts).join() === urls.join() ? check : undefined;
  }

  private async check(sources: readonly Source[]): Promise<Check> {
    const entries = await pLimit(PARALLEL_CHECKS).map(
      sources,
      async ({ index }) => [index, await this.indexes.check(index)] as const,
    );
    const check = { at: Date.now(), verdicts: Object.fromEntries(entries) };
    await mkdir(dirname(this.file), { recursive: true, mode: 0o700 })
      .then(() => replaceFile(this.file, JSON.stringify(check)))
      .catch((error: Error) => this.logger.warn(`The check is not kept: ${error.message}`));
    return check;
  }
}
