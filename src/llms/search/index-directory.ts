import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ignoreMissing } from '../../common/disk';
import { MINUTE_MS } from '../../common/durations';
import { sha256 } from '../../common/sha256';
import { ANSWER_WITHIN_MS } from '../thread';
import type { Download, DownloadCache } from '../web/download-cache';

/** A search index, whether or not it has been built. */
export interface IndexSpec {
  /** Of an llms-full.txt, of an llms.txt, or of several llms.txt together. */
  readonly kind: 'full' | 'entries' | 'combined';
  readonly downloads: readonly Download[];
  readonly file: string;
}

/** The kind, the download's file name, the content and the format. */
const NAME = /^(\w+)\.(\w+)\.(\w+)\.(\w+)\.db$/;
/** No build takes this long, so a draft this old was left by a process that died. */
const ABANDONED_MS = ANSWER_WITHIN_MS + 3 * MINUTE_MS;
/** During an upgrade, a server of the other version may still use its indexes. */
const OTHER_FORMAT_MS = 60 * MINUTE_MS;
/** The set of sources that answer varies, and servers that share a cache may have different sets. */
const COMBINED_KEPT = 3;

let format: string | undefined;

/** A hash of the code that parses, tokenises and writes, so there is no version number to forget. */
function currentFormat(): string {
  if (format) return format;
  const own = [__dirname, join(__dirname, '..', 'text')].flatMap((directory) =>
    readdirSync(directory)
      .filter((name) => name.endsWith('.js'))
      .sort()
      .map((name) => join(directory, name)),
  );
  const others = ['../../common/text', 'snowball-stemmers'].map((name) => require.resolve(name));
  const hash = createHash('sha256').update(process.versions.unicode ?? '');
  for (const file of [...own, ...others]) hash.update(readFileSync(file));
  return (format = hash.digest('hex').slice(0, 16));
}

function contentOf(downloads: readonly Download[]): string {
  return sha256(downloads.map(({ version }) => version).join()).slice(0, 32);
}

/** Names the index files, and deletes those that are no longer needed. Several processes may share it. */
export class IndexDirectory {
  constructor(
    private readonly directory: string,
    private readonly maxBytes: number,
    private readonly cache: DownloadCache,
  ) {}

  specOf(kind: IndexSpec['kind'], downloads: readonly Download[]): IndexSpec {
    const source = kind === 'combined' ? 'all' : basename(downloads[0]?.file ?? '');
    const name = `${kind}.${source}.${contentOf(downloads)}.${currentFormat()}.db`;
    return { kind, downloads, file: join(this.directory, name) };
  }

  /** The draft has a directory of its own, which also takes SQLite's lock. */
  async withDraft<T>(write: (draft: string) => Promise<T>): Promise<T> {
    await mkdir(this.directory, { recursive: true, mode: 0o700 });
    const directory = await mkdtemp(join(this.directory, 'draft-'));
    try {
      return await write(join(directory, 'index'));
    } finally {
      await rm(directory, { recursive: true, force: true });
    }
  }

  /** Deletes the least recently read files above the size limit, but never `kept`. */
  async collect({ kept = '', keepCombined = true }): Promise<void> {
    const found = [];
    for (const name of (await readdir(this.directory).catch(ignoreMissing)) ?? []) {
      const stats = await stat(join(this.directory, name)).catch(ignoreMissing);
      if (stats) found.push({ name, stats, usedAt: Math.max(stats.atimeMs, stats.mtimeMs) });
    }
    let total = 0;
    let combinedLeft = keepCombined ? COMBINED_KEPT : 0;
    for (const { name, stats } of found.sort((a, b) => b.usedAt - a.usedAt)) {
      const [, kind, source = '', content, itsFormat] = NAME.exec(name) ?? [];
      const age = Date.now() - stats.mtimeMs;
      const isNeeded = (): boolean => {
        if (!kind) return age < ABANDONED_MS;
        if (itsFormat !== currentFormat() && age > OTHER_FORMAT_MS) return false;
        if (kind === 'combined') return combinedLeft-- > 0;
        const download = this.cache.findByName(source);
        return download !== undefined && contentOf([download]) === content;
      };
      const file = join(this.directory, name);
      const fits = !kind || total + stats.size <= this.maxBytes;
      if ((isNeeded() && fits) || file === kept) total += stats.size;
      else await rm(file, { recursive: true, force: true });
    }
  }
}
